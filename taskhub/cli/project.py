"""Loading the Django project that a command works on, and saying in one line what is wrong with it."""

import os
import pkgutil
import sys
import sysconfig
import time
import traceback
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import taskhub
from taskhub import standalone
from taskhub.cli import output
from taskhub.cli.exits import Exit, Failure
from taskhub.errors import TaskhubError

if TYPE_CHECKING:
    from django.core.checks import CheckMessage

_DRIVERS = {"MySQLdb": "mysql", "psycopg": "postgres"}


def is_standalone() -> bool:
    """Whether this is taskhub's own service, and not a host project."""
    if "django.apps" in sys.modules and sys.modules["django.apps"].apps.ready:
        return bool(sys.modules["django.apps"].apps.is_installed(standalone.__name__))
    return os.environ.get("DJANGO_SETTINGS_MODULE", standalone.SETTINGS) == standalone.SETTINGS


def program() -> str:
    return "taskhub" if is_standalone() else "manage.py taskhub"


def read_env() -> None:
    """Before any command, since `.env` may say to use HTTP. A host project has its own ways."""
    if "django.apps" not in sys.modules and is_standalone():
        try:
            standalone.read_env()
        except TaskhubError as error:
            raise Failure(str(error), Exit.MISCONFIGURED) from error


def load() -> None:
    """Set up Django, and make sure that its database answers and has taskhub's tables."""
    setup()
    check_project()
    check_database()


def load_for_service() -> None:
    """The same for a process that outlasts outages: it waits for the database, which may be starting too."""
    setup()
    check_broker_settings()
    load_types()
    check_project()
    told = False
    while True:
        try:
            check_database()
            break
        except Failure as failure:
            if failure.exit_code != Exit.UNAVAILABLE:
                raise
            if not told:
                output.note(f"{failure.message} Waiting for it.")
            told = True
            time.sleep(1)
    disconnect()


def setup() -> None:
    from django.apps import apps

    if apps.ready:
        return
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # for a host's settings module
    try:
        standalone.setup()
    except Exception as error:
        failure = explain(error) or Failure(f"The settings cannot be loaded: {_locate(error)}", Exit.MISCONFIGURED)
        raise failure from error


def load_types() -> None:
    """Import the modules that define tasks."""
    from taskhub.celery import types
    from taskhub.celery.decorator import installed_app

    installed_app()
    try:
        types.known()
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and not _own_frames(error)
        fix = "Check TASKHUB_MODULES and the current folder." if missing else "Fix it, then try again."
        raise Failure(f"A task module cannot be imported: {_locate(error)} {fix}", Exit.MISCONFIGURED) from error


def system_checks() -> list["CheckMessage"]:
    """What taskhub's own checks say about the project."""
    from django.core import checks

    return [message for message in checks.run_checks(tags=["taskhub"]) if not message.is_silenced()]


def check_project() -> None:
    for message in system_checks():
        if message.is_serious():
            raise Failure(f"{message.msg} {message.hint or ''} ({message.id})", Exit.MISCONFIGURED)


def check_broker_settings() -> None:
    """Without connecting: a broker that is away is the services' own to wait for."""
    from taskhub.celery.decorator import installed_app

    app = installed_app()
    if str(app.conf.broker_url).startswith("redis") and not find_spec("redis"):
        raise Failure("The broker's driver is not installed. Run `pip install 'taskhub[redis]'`.", Exit.MISCONFIGURED)
    try:
        app.connection_for_write().get_transport_cls()
    except (ValueError, KeyError):  # their text may quote the password
        problem = "must look like amqp://user:password@host:5672/vhost, with the password percent-encoded."
        raise Failure(f"{broker_setting()} {problem}", Exit.MISCONFIGURED) from None


def broker_setting() -> str:
    return "TASKHUB_BROKER_URL" if is_standalone() else "Celery's broker_url"


def check_database() -> None:
    from django.db import Error
    from django.db.migrations.recorder import MigrationRecorder

    from taskhub.store import db

    try:
        applied = MigrationRecorder(db.connection()).applied_migrations()
    except Error as error:
        db.reconnect()
        raise _unreachable(error) from error
    # By their files' names: Django's own plan would import the migrations of every app.
    shipped = pkgutil.iter_modules(import_module("taskhub.migrations").__path__)
    if any(("taskhub", migration.name) not in applied for migration in shipped):
        problem = f"The database ({database_name()}) lacks migrations. Run `{program()} migrate`."
        raise Failure(problem, Exit.MISCONFIGURED)


def disconnect() -> None:
    """Close the database connections, which forked processes must not share."""
    from django.db import connections

    connections.close_all()


def database_name() -> str:
    from taskhub.store import db

    connection = db.connection()
    config = connection.settings_dict
    server = ":".join(str(part) for part in (config["HOST"], config["PORT"]) if part)
    return f"{connection.vendor} {config['NAME']}{server and f' at {server}'}"


def explain(error: Exception) -> Failure | None:
    """The failure for an error that the installation, and not a bug, is to blame for."""
    if "django" not in sys.modules:
        return None
    from django.core.exceptions import ImproperlyConfigured
    from django.db import InterfaceError, OperationalError

    if isinstance(error, OperationalError | InterfaceError):
        return _unreachable(error)
    if not isinstance(error, ImproperlyConfigured):
        return None
    for module, extra in _DRIVERS.items():
        if str(error).startswith("Error loading") and module in str(error):
            problem = f"The database's driver is not installed. Run `pip install 'taskhub[{extra}]'`."
            return Failure(problem, Exit.MISCONFIGURED)
    return Failure(str(error), Exit.MISCONFIGURED)


def _unreachable(error: Exception) -> Failure:
    cause = str(error.args[-1] if error.args else error).partition("\n")[0].rstrip(".")
    setting = "TASKHUB_DATABASE_URL" if is_standalone() else "DATABASES"
    problem = f"The database ({database_name()}) cannot be used: {cause}. Check {setting}, and that its server runs."
    return Failure(problem, Exit.UNAVAILABLE)


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames that are in the user's own code."""
    libraries = ("<", str(Path(taskhub.__file__).parent) + os.sep, *map(sysconfig.get_path, ("stdlib", "purelib")))
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]


def _locate(error: Exception) -> str:
    frames = [] if isinstance(error, SyntaxError) else _own_frames(error)  # a SyntaxError names its own place
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}{where}."
