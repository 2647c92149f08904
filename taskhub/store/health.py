"""The facts of `/health`, read from the database alone: asking never waits for the broker."""

from typing import Literal, TypedDict

from django.db import Error

from taskhub import __version__
from taskhub.models import WAITING
from taskhub.store import counts, db, leases

State = Literal["up", "down", "unknown"]


class Workers(TypedDict):
    live: int
    consuming: int
    slots: int


class Health(TypedDict):
    """`status` is `down` without the database, and `degraded` while tasks are accepted but none can start."""

    status: Literal["ok", "degraded", "down"]
    problems: list[str]
    version: str
    database: State
    broker: State
    dispatcher: State
    workers: Workers | None
    waiting: int | None
    dead: int | None
    oldestWaitingSeconds: float | None


def ready() -> bool:
    """Whether tasks can be accepted, which takes only a migrated database."""
    try:
        return bool(db.query("SELECT 1 FROM taskhub_leader"))
    except Error:
        db.reconnect()
        return False


def report() -> Health:
    """Never raises for want of the database. Names no host, tenant or type; the counts are for operators."""
    try:
        return _gather()
    except Error:
        db.reconnect()
        return Health(
            status="down",
            problems=["The database cannot be reached, or has not been migrated."],
            version=__version__,
            database="down",
            broker="unknown",
            dispatcher="unknown",
            workers=None,
            waiting=None,
            dead=None,
            oldestWaitingSeconds=None,
        )


def _gather() -> Health:
    leader, workers, by_status = leases.live_leader(), leases.live_workers(), counts.by_status()
    consuming = [worker for worker in workers if worker.consuming]
    problems = {
        "No dispatcher is running.": leader is None,
        "The broker cannot be reached, or is not taking messages.": leader is not None and not leader.broker_up,
        "No worker is taking tasks.": not consuming,
    }
    return Health(
        status="degraded" if any(problems.values()) else "ok",
        problems=[problem for problem, holds in problems.items() if holds],
        version=__version__,
        database="up",
        broker="unknown" if leader is None else "up" if leader.broker_up else "down",
        dispatcher="up" if leader else "down",
        workers=Workers(live=len(workers), consuming=len(consuming), slots=sum(each.slots for each in consuming)),
        waiting=sum(by_status[status] for status in WAITING),
        dead=by_status["dead"],
        oldestWaitingSeconds=round(max(counts.oldest_waiting().values(), default=0), 3),
    )
