"""Loading the Django project that a command works on, and checking that it can be used."""

import gc
import os
import pkgutil
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from taskhub import standalone
from taskhub.cli import faults, installation, output
from taskhub.cli.exits import Exit, Failure
from taskhub.errors import TaskhubError

if TYPE_CHECKING:
    from django.core.checks import CheckMessage


def read_env() -> None:
    """Before any command, since `.env` may say to use HTTP. A host project has its own ways."""
    if "django.apps" not in sys.modules and installation.is_standalone():
        try:
            standalone.read_env()
        except TaskhubError as error:
            raise Failure(str(error), Exit.MISCONFIGURED) from error


def load() -> None:
    """Set up Django, and make sure that its database answers and has taskhub's tables."""
    setup()
    check_project()
    check_database()


def load_api(with_types: bool) -> None:
    """The same, with the API's views. Collecting garbage among these imports, and again at exit, would add a third."""
    own_process = "django.apps" not in sys.modules
    if own_process:
        gc.disable()
    try:
        load()
        if with_types:
            load_types()
        import_module("taskhub.urls")
    finally:
        if own_process:
            gc.freeze()
            gc.enable()


def load_for_service() -> None:
    """For a process that outlasts outages: it waits for the database, which may be starting too."""
    setup()
    check_broker_settings()
    load_types()
    check_project()
    if outage := database_outage():
        output.note(f"{outage.message} Waiting for it.")
        while database_outage():
            time.sleep(1)
    disconnect()


def setup() -> None:
    from django.apps import apps

    if apps.ready:
        return
    if installation.overlooks_host():
        problem = "This folder holds a Django project, so run `python manage.py taskhub` in place of `taskhub`."
        raise Failure(f"{problem} For a standalone service beside it, set TASKHUB_HOME.", Exit.MISCONFIGURED)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # for a host's settings module
    try:
        standalone.setup()
    except Exception as error:
        raise faults.in_settings(error) from error


def load_types() -> None:
    """Import the modules that define tasks."""
    from taskhub.celery import types
    from taskhub.celery.decorator import installed_app

    installed_app()
    try:
        types.known()
    except Exception as error:
        raise faults.in_task_module(error) from error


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
        raise Failure(f"{installation.broker_setting()} {problem}", Exit.MISCONFIGURED) from None


def check_database() -> None:
    from django.db import Error
    from django.db.migrations.recorder import MigrationRecorder

    from taskhub.store import db

    try:
        applied = MigrationRecorder(db.connection()).applied_migrations()
    except Error as error:
        db.reconnect()
        raise faults.unreachable(error) from error
    # By their files' names: Django's own plan would import the migrations of every app.
    shipped = pkgutil.iter_modules(import_module("taskhub.migrations").__path__)
    if any(("taskhub", migration.name) not in applied for migration in shipped):
        problem = f"The database ({installation.database_name()}) lacks migrations."
        raise Failure(f"{problem} Run `{installation.program()} migrate`.", Exit.MISCONFIGURED)


def database_outage() -> Failure | None:
    """Like `check_database`, but a fault that may pass is returned and not raised."""
    try:
        check_database()
    except Failure as failure:
        if failure.exit_code != Exit.UNAVAILABLE:
            raise
        return failure
    return None


def disconnect() -> None:
    """Close the database connections, which forked processes must not share."""
    from django.db import connections

    connections.close_all()
