"""Django system checks: what in a host project taskhub cannot keep, said before any task is sent."""

from collections.abc import Iterator
from typing import Any

from celery import Celery
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.db import connections, router
from kombu.common import Broadcast

from taskhub import conf
from taskhub.celery import routing, types
from taskhub.store.records import TOP_PRIORITY


@checks.register("taskhub")
def check(**_: Any) -> list[CheckMessage]:
    return [*_database(), *_apps(), *(message for app in types.apps for message in _celery(app))]


def _database() -> Iterator[CheckMessage]:
    alias = conf.settings().database
    if alias not in settings.DATABASES:
        yield Error(f"TASKHUB_DATABASE is {alias!r}, which is not in DATABASES.", id="taskhub.E001")
        return
    database: Any = connections[alias]
    if database.vendor == "unknown":  # no database, as for eager tasks
        return
    if database.vendor not in ("mysql", "postgresql", "sqlite"):
        hint = "Point TASKHUB_DATABASE at a MySQL, MariaDB, PostgreSQL or SQLite database."
        yield Error(f"taskhub cannot keep tasks in {database.display_name}.", hint, id="taskhub.E002")
    if not router.allow_migrate(alias, "taskhub"):
        hint = "Let its allow_migrate accept the app 'taskhub' there, or change TASKHUB_DATABASE."
        yield Error(f"A database router keeps taskhub's tables out of {alias!r}.", hint, id="taskhub.E003")
    options = database.settings_dict["OPTIONS"]
    isolation = options.get("isolation_level", "read committed")
    if (
        database.vendor != "sqlite"
        and str(getattr(isolation, "name", isolation)).lower().replace("_", " ") != "read committed"
    ):
        hint = "Use Django's default, READ COMMITTED; or add an alias that has it, and name that in TASKHUB_DATABASE."
        yield Error(f"The database {alias!r} has isolation_level {isolation!r}.", hint, id="taskhub.E004")
    if not database.settings_dict["AUTOCOMMIT"]:
        hint = "Add an alias with AUTOCOMMIT on, and name it in TASKHUB_DATABASE."
        yield Error(
            f"The database {alias!r} has AUTOCOMMIT off, so no outcome would be saved.", hint, id="taskhub.E005"
        )
    if database.vendor == "sqlite" and options.get("transaction_mode", "").upper() not in ("IMMEDIATE", "EXCLUSIVE"):
        yield Warning(
            "taskhub's processes write to this SQLite database often, so a transaction of yours that reads and then "
            "writes may fail with 'database is locked'.",
            'Give it OPTIONS = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}.',
            id="taskhub.W001",
        )


def _apps() -> Iterator[CheckMessage]:
    if not types.apps:
        hint = "Call taskhub.install(app) where the app is made, and import that module in the project's __init__.py."
        yield Warning("No Celery app has taskhub, so tasks go to the broker with no record.", hint, id="taskhub.W002")
    if len({app.conf.broker_write_url for app in types.apps}) > 1:
        hint = "Give them one broker and queues of their own, or install taskhub in only one of them."
        yield Error("The Celery apps that have taskhub use different brokers.", hint, id="taskhub.E006")


def _celery(app: Celery) -> Iterator[CheckMessage]:
    if app.conf.task_protocol != 2:
        yield Error("taskhub needs Celery's task_protocol 2.", "Remove the setting.", app, "taskhub.E007")
    external = routing.Routing.get().external_queues
    for queue in app.conf.task_queues or ():
        if isinstance(queue, Broadcast) and queue.alias not in external:
            hint = "Add it to TASKHUB_EXTERNAL_QUEUES and serve it with a worker without taskhub, or use a plain queue."
            yield Error(
                f"{queue.alias!r} is a broadcast queue, and a task runs on one worker.", hint, app, "taskhub.E008"
            )
    if routing.highest_priority(app) > TOP_PRIORITY:
        message = f"Priorities above {TOP_PRIORITY} all count as {TOP_PRIORITY}."
        yield Warning(message, f"Use priorities from 0 to {TOP_PRIORITY}.", app, "taskhub.W003")
    if not app.conf.task_acks_on_failure_or_timeout or False in (
        app.conf.task_acks_on_failure,
        app.conf.task_acks_on_timeout,
    ):
        message = (
            "Failed tasks go to taskhub's dead-letter queue, and are neither requeued nor sent to your own exchange."
        )
        yield Warning(
            message, "Remove the task_acks_on_… settings; bind to 'taskhub.dlx' instead.", app, "taskhub.W004"
        )
