"""Which kind of installation a command works on, and what its parts are called there."""

import os
import sys

from taskhub import standalone


def is_standalone() -> bool:
    """Whether this is taskhub's own service, and not a host project."""
    if "django.apps" in sys.modules and sys.modules["django.apps"].apps.ready:
        return bool(sys.modules["django.apps"].apps.is_installed(standalone.__name__))
    return os.environ.get("DJANGO_SETTINGS_MODULE", standalone.SETTINGS) == standalone.SETTINGS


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
