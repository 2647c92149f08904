"""Reading the dead-letter queue. `filters` holds any of tenant, type, queue, group, cause, since, until and ids."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet

from taskhub.models import Attempt, DeadLetter, Task
from taskhub.store import payloads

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
    rows = Task.objects.filter(id__in=[letter.task_id for letter in letters])
    tasks = {task.id: task for task in rows.only("status", "priority", "attempts", "error", "created_at")}
    return [
        Entry(
            *(task.id, letter.type, letter.tenant, letter.queue, task.priority, task.attempts, letter.group),
            *(_error(task), letter.rounds, task.created_at, letter.died_at),
        )
        for letter in letters
        if (task := tasks.get(letter.task_id)) and task.status == "dead"
    ]


def _error(task: Task) -> dict[str, str]:
    error = payloads.load(task.error) or {}
    return {name: error.get(name, "") for name in ("cause", "type", "message")}


def tracebacks(dead: Sequence[Entry]) -> dict[str, str]:
    last = Q(*(Q(task_id=entry.id, number=entry.attempts) for entry in dead), _connector=Q.OR)
    return dict(Attempt.objects.filter(last).values_list("task_id", "traceback")) if dead else {}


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
