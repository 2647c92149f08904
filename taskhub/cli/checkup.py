"""What `taskhub doctor` looks at, given the database."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from taskhub import clock, conf
from taskhub.broker import filesystem
from taskhub.builtin.mail import Mail
from taskhub.celery import types
from taskhub.celery.decorator import installed_app
from taskhub.cli import installation, output, project, setting_names
from taskhub.cli.exits import Exit, Failure
from taskhub.cli.findings import Finding
from taskhub.dispatcher import schedules
from taskhub.store import backlog, counts, db, leases, limits

_CLOCK_SECONDS = 2

# Server settings under which a commit can be lost: the query, the safe answers, and the fix.
_DURABILITY = {
    "mysql": ("SELECT @@innodb_flush_log_at_trx_commit", (1, 3), "Set innodb_flush_log_at_trx_commit=1."),
    "postgresql": (
        "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'",
        (True,),
        "Turn fsync and synchronous_commit on.",
    ),
    "sqlite": ("PRAGMA synchronous", (2, 3), "Use PRAGMA synchronous=FULL."),
}


def everything() -> Iterator[Finding]:
    try:
        project.load_types()
    except (Failure, ImproperlyConfigured) as error:
        loaded = False
        yield Finding("task types", "error", str(error))
    else:
        loaded = True
        names = [name for name in types.known() if not name.startswith("celery.")]
        yield Finding("task types", "ok", f"{len(names)} registered")
        yield from _hidden_modules()
    if types.apps:
        yield _broker()
    if conf.settings().database in settings.DATABASES:  # or a system check says so
        yield from _stored(loaded)
    yield from list(_risky_settings()) or [Finding("settings", "ok", "nothing risky")]


def _hidden_modules() -> Iterator[Finding]:
    for name in sorted({name for app in types.apps for name in app.loader.task_modules}):
        for folder in getattr(sys.modules.get(name), "__path__", ()):
            if (file := Path(f"{folder}.py")).is_file():
                problem = f"{file} is never imported, because the package {name} beside it has its name."
                yield Finding("task types", "error", problem, "Move it into the package, and import it there.")


def _stored(with_types: bool) -> Iterator[Finding]:
    try:
        project.check_database()
    except Failure as failure:
        yield Finding("database" if failure.exit_code == Exit.UNAVAILABLE else "migrations", "error", failure.message)
    else:
        yield Finding("database", "ok", installation.database_name())
        yield Finding("migrations", "ok", "all applied")
        yield from _database_risks()
        yield _dispatcher()
        yield from _workers()
        if with_types:
            for complaint in sorted(schedules.declare_all(_rehearse)):
                yield Finding("schedules", "error", complaint, "Correct it, and restart the dispatcher.")
            yield from _mail()


def _rehearse(change: Callable[[], None]) -> None:
    with db.atomic():
        change()
        db.connection().set_rollback(True)


def _mail() -> Iterator[Finding]:
    """An installation that sends no mail needs no server."""
    kind = types.known().get("email")
    built_in = kind and kind.task.__module__ == "taskhub.builtin.types"
    serverless = not Mail.get().email_url and db.connection().vendor != "sqlite"  # `taskhub dev` writes mail to files
    if built_in and serverless and any(counts.grouped(["type"]).get(("email",), {}).values()):
        yield Finding("settings", "warning", "No mail server is set, so `email` tasks fail.", "Set TASKHUB_EMAIL_URL.")


def _broker() -> Finding:
    try:
        project.check_broker_settings()
    except Failure as failure:
        return Finding("broker", "error", failure.message)
    with installed_app().connection_for_write(connect_timeout=5) as connection:
        try:
            connection.ensure_connection(max_retries=0)
            folder = connection.transport_cls == filesystem.TRANSPORT
            return Finding("broker", "ok", "a folder on this machine" if folder else connection.as_uri())
        except Exception as error:  # each transport has errors of its own
            problem = f"{connection.as_uri()} cannot be used: {error}."
            fix = f"Check {installation.broker_setting()}, and that its server runs."
            return Finding("broker", "error", problem, fix)


def _database_risks() -> Iterator[Finding]:
    query, safe, fix = _DURABILITY[db.connection().vendor]
    if db.query(query)[0][0] not in safe:
        yield Finding("database", "warning", "A power cut can lose tasks that were accepted.", fix)
    before, theirs, after = clock.now(), db.now(), clock.now()
    if (apart := max(before - theirs, theirs - after) / clock.SECOND) > _CLOCK_SECONDS:
        problem = f"Its clock is {apart:.0f} s from this machine's, so delayed tasks may start early or late."
        yield Finding("database", "warning", problem, "Run NTP on every machine.")


def _dispatcher() -> Finding:
    leader = leases.live_leader()
    if leader is None:
        return Finding("dispatcher", "error", "None is running.", f"Start `{installation.program()} dispatcher`.")
    if not leader.broker_up:
        problem = f"{leader.name} cannot send to the broker."
        return Finding("dispatcher", "error", problem, "See its log, and the broker's memory and disk alarms.")
    return Finding("dispatcher", "ok", f"{leader.name} leads")


def _workers() -> Iterator[Finding]:
    live, start = leases.live_workers(), f"Start `{installation.program()} worker"
    workers = [worker for worker in live if worker.consuming]
    if not workers:
        problem, fix = ("None is taking tasks.", "See their logs.") if live else ("None is running.", f"{start}`.")
        yield Finding("workers", "error", problem, fix)
        return
    yield Finding("workers", "ok", f"{len(workers)} with {output.count(sum(each.slots for each in workers), 'slot')}")
    for queue, name in sorted({(lane.queue, lane.type) for lane in backlog.queued_lanes()}):
        serving = [worker for worker in workers if queue in worker.queues]
        if not serving:
            yield Finding("workers", "error", f"None takes queue {queue}, where {name} waits.", f"{start} -Q {queue}`.")
        elif not any(name in worker.types for worker in serving):
            problem = f"None on queue {queue} knows the type {name}, which waits there."
            yield Finding("workers", "error", problem, "Restart them with the code that defines it.")
    for (kind, name), limit in limits.current(live).items():
        if limit.paused:
            fix = f"Run `{installation.program()} resume --{kind} {name}`."
            yield Finding("pauses", "warning", f"The {kind} {name} is paused.", fix)


def _risky_settings() -> Iterator[Finding]:
    for message in project.system_checks():
        yield Finding("settings", "error" if message.is_serious() else "warning", message.msg, message.hint or "")
    yield from setting_names.unread()
    risks = [(settings.DEBUG, "DEBUG is on, so error pages show settings.", "Turn it off in production.")]
    for app in types.apps:
        pickles = any("pickle" in name or "x-python-serialize" in name for name in app.conf.accept_content)
        risks += [
            (app.conf.task_always_eager, "Tasks run in the caller and leave no record.", "Unset task_always_eager."),
            (pickles, "Whoever can write to the broker can run code in workers.", "Take pickle out of accept_content."),
        ]
    if installation.is_standalone() and conf.settings().database in settings.DATABASES:
        own_database, own_broker = db.connection().vendor != "sqlite", bool(settings.TASKHUB_BROKER_URL)
        risks += [
            (
                own_database and not own_broker,
                "The broker is a folder on this machine, so workers elsewhere get no tasks.",
                "Set TASKHUB_BROKER_URL.",
            ),
            (
                own_broker and not own_database,
                "The database is a file on this machine, so workers elsewhere cannot use it.",
                "Set TASKHUB_DATABASE_URL.",
            ),
            (
                own_database and not os.environ.get("TASKHUB_SECRET_KEY"),
                "The secret key was generated on this machine, so logins and signatures differ from other machines'.",
                "Set the same TASKHUB_SECRET_KEY on all.",
            ),
        ]
    yield from (Finding("settings", "warning", problem, fix) for holds, problem, fix in risks if holds)
