"""Saying in one line, with the fix, what an exception means for the installation."""

import os
import sys
import sysconfig
import traceback
from pathlib import Path

import taskhub
from taskhub.cli import installation
from taskhub.cli.exits import Exit, Failure

_DRIVERS = {"MySQLdb": "mysql", "psycopg": "postgres"}


def explain(error: Exception) -> Failure | None:
    """The failure for an error that the installation, and not a bug, is to blame for."""
    if "django" not in sys.modules:
        return None
    from django.core.exceptions import ImproperlyConfigured
    from django.db import InterfaceError, OperationalError

    if isinstance(error, OperationalError | InterfaceError):
        return unreachable(error)
    if not isinstance(error, ImproperlyConfigured):
        return None
    for module, extra in _DRIVERS.items():
        if str(error).startswith("Error loading") and module in str(error):
            problem = f"The database's driver is not installed. Run `pip install 'taskhub[{extra}]'`."
            return Failure(problem, Exit.MISCONFIGURED)
    return Failure(str(error), Exit.MISCONFIGURED)


def in_settings(error: Exception) -> Failure:
    return explain(error) or Failure(f"The settings cannot be loaded: {_locate(error)}", Exit.MISCONFIGURED)


def in_task_module(error: Exception) -> Failure:
    missing = isinstance(error, ModuleNotFoundError) and not _own_frames(error)
    fix = "Check TASKHUB_MODULES and the current folder." if missing else "Fix it, then try again."
    return Failure(f"A task module cannot be imported: {_locate(error)} {fix}", Exit.MISCONFIGURED)


def unreachable(error: Exception) -> Failure:
    cause = str(error.args[-1] if error.args else error).partition("\n")[0].rstrip(".")
    setting = "TASKHUB_DATABASE_URL" if installation.is_standalone() else "DATABASES"
    problem = f"The database ({installation.database_name()}) cannot be used: {cause}."
    return Failure(f"{problem} Check {setting}, and that its server runs.", Exit.UNAVAILABLE)


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames that are in the user's own code."""
    libraries = ("<", str(Path(taskhub.__file__).parent) + os.sep, *map(sysconfig.get_path, ("stdlib", "purelib")))
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]


def _locate(error: Exception) -> str:
    frames = [] if isinstance(error, SyntaxError) else _own_frames(error)  # a SyntaxError names its own place
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}{where}."
