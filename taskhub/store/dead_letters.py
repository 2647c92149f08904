"""Reading the dead-letter queue. `filters` holds any of tenant, type, queue, group, cause, since, until and ids."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, QuerySet

from taskhub import clock
from taskhub.models import DeadLetter
from taskhub.store import db, payloads

_LOOKUPS = {"since": "died_at__gte", "until": "died_at__lt", "ids": "task_id__in"}


class Entry(NamedTuple):
    """A dead task, with its last error."""

    id: str
    type: str
    tenant: str
    queue: str
    priority: int
    attempts: int
    group: str
    error: dict[str, str]
    rounds: int
    created_at: datetime
    died_at: datetime


class Group(NamedTuple):
    """Deaths of one type with one error. The error and the traceback are those of the latest, `task_id`."""

    group: str
    type: str
    cause: str
    count: int  # type: ignore[assignment]
    first_seen: datetime
    last_seen: datetime
    task_id: str
    error: dict[str, str]
    traceback: str


def matching(filters: Mapping[str, Any]) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(**{_LOOKUPS.get(name, name): value for name, value in filters.items()})


def entries(letters: Sequence[DeadLetter]) -> list[Entry]:
    """In the same order, without those that were replayed or purged meanwhile."""
    sql = "SELECT id, priority, attempts, error, created_at FROM {by_id} WHERE status = 'dead' AND id IN (...)"
    tasks = {row[0]: row[1:] for row in db.query(sql, ids=[letter.task_id for letter in letters])}
    return [_entry(letter, *tasks[letter.task_id]) for letter in letters if letter.task_id in tasks]


def _entry(letter: DeadLetter, priority: int, attempts: int, error: str | None, created_at: int) -> Entry:
    stored = payloads.load(error) or {}
    return Entry(
        *(letter.task_id, letter.type, letter.tenant, letter.queue, priority, attempts, letter.group),
        {name: stored.get(name, "") for name in ("cause", "type", "message")},
        *(letter.rounds, clock.to_datetime(created_at), letter.died_at),
    )


def tracebacks(dead: Sequence[Entry]) -> dict[str, str]:
    """Those of their last attempts."""
    sql = (
        "SELECT t.id, a.traceback FROM taskhub_task t "
        "JOIN taskhub_attempt a ON a.task_id = t.id AND a.number = t.attempts WHERE t.id IN (...)"
    )
    return dict(db.query(sql, ids=[entry.id for entry in dead]))


def shown_payloads(dead: Sequence[Entry]) -> dict[str, Any]:
    rows = db.query("SELECT id, payload, options FROM {by_id} WHERE id IN (...)", ids=[entry.id for entry in dead])
    return {task_id: payloads.shown(payload, options) for task_id, payload, options in rows}


def groups(filters: Mapping[str, Any], limit: int, offset: int = 0) -> list[Group]:
    """The largest first."""
    sums = matching(filters).values("group")
    sums = sums.annotate(n=Count("*"), first=Min("died_at"), last=Max("died_at"), latest=Max("id"))
    found = list(sums.order_by("-n", "group")[offset : offset + limit])
    letters = list(DeadLetter.objects.filter(id__in=[row["latest"] for row in found]))
    samples = {entry.group: entry for entry in entries(letters)}
    traces = tracebacks(list(samples.values()))
    return [
        Group(
            *(entry.group, entry.type, entry.error["cause"], row["n"], row["first"], row["last"]),
            *(entry.id, entry.error, traces.get(entry.id, "")),
        )
        for row in found
        if (entry := samples.get(row["group"]))
    ]
