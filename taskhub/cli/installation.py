"""Which kind of installation a command works on, and what its parts are called there."""

import os
import sys
from pathlib import Path

from taskhub import standalone


def is_standalone() -> bool:
    """Whether this is taskhub's own service, and not a host project."""
    if "django.apps" in sys.modules and sys.modules["django.apps"].apps.ready:
        return bool(sys.modules["django.apps"].apps.is_installed(standalone.__name__))
    return os.environ.get("DJANGO_SETTINGS_MODULE", standalone.SETTINGS) == standalone.SETTINGS


def overlooks_host() -> bool:
    """Whether the standalone settings would begin a second, empty installation beside a project's manage.py."""
    chosen = any(map(os.environ.get, ("DJANGO_SETTINGS_MODULE", "TASKHUB_DATABASE_URL", "TASKHUB_HOME")))
    if chosen or Path(".taskhub").exists() or not Path("manage.py").is_file():
        return False
    return standalone.__name__.encode() not in Path("manage.py").read_bytes()  # taskhub's own repository has one too


def program() -> str:
    return "taskhub" if is_standalone() else "manage.py taskhub"


def broker_setting() -> str:
    return "TASKHUB_BROKER_URL" if is_standalone() else "Celery's broker_url"


def database_name() -> str:
    from taskhub.store import db

    connection = db.connection()
    config = connection.settings_dict
    server = ":".join(str(part) for part in (config["HOST"], config["PORT"]) if part)
    return f"{connection.vendor} {config['NAME']}{server and f' at {server}'}"
