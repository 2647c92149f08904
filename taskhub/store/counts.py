"""Exact counts of tasks without scanning them: the dispatcher's tallies, corrected by the rows it has yet to see."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from taskhub import clock
from taskhub.models import Stage, Status, Task
from taskhub.store import db

Column = Literal["tenant", "queue", "type"]
_UNSETTLED = f"stage IN ({Stage.CHANGED}, {Stage.SENT})"


class Lane(NamedTuple):
    id: int
    tenant: str
    queue: str
    type: str
    priority: int


def add(changes: Mapping[tuple[str, Lane], int]) -> None:
    """Apply changes by (status, lane). Sorted, so that two writers cannot wait for each other."""
    rows = [(status, *lane, n) for (status, lane), n in sorted(changes.items()) if n and status in Status.values]
    summed = db.update_existing("status, lane", "n", "taskhub_count.n + {new}")
    db.insert("taskhub_count", "status, lane, tenant, queue, type, priority, n", rows, summed)


def remove(tasks: Sequence[Task]) -> None:
    """Take locked tasks out of the counts, before they are deleted or change lane."""
    gone = Counter((task.counted, Lane(task.lane, task.tenant, task.queue, task.type, task.priority)) for task in tasks)
    add({key: -n for key, n in gone.items()})


def grouped(by: Sequence[Column], tenant: str | None = None) -> dict[tuple[str, ...], dict[str, int]]:
    """For each combination of the columns `by`, the number of tasks in every status."""
    columns = "".join(f"{column}, " for column in by)
    mine, params = ("tenant = %s", [tenant] * 3) if tenant is not None else ("1 = 1", [])
    # One statement, so that all parts see the same moment.
    rows = db.query(
        f"SELECT {columns}status, '', SUM(n) FROM taskhub_count WHERE {mine} AND n <> 0 GROUP BY {columns}status "
        f"UNION ALL SELECT {columns}status, counted, COUNT(*) FROM {{by_lane}} "
        f"WHERE {_UNSETTLED} AND status <> counted AND {mine} GROUP BY {columns}status, counted "
        f"UNION ALL SELECT {columns}status, 'queued', SUM(n) FROM taskhub_receipt "
        f"WHERE {mine} GROUP BY {columns}status",
        params,
    )
    groups: dict[tuple[str, ...], dict[str, int]] = {}
    for *key, status, counted, n in rows:
        group = groups.setdefault(tuple(key), dict.fromkeys(Status.values, 0))
        group[status] += int(n)
        if counted in group:
            group[counted] -= int(n)
    return groups


def by_status(tenant: str | None = None) -> dict[str, int]:
    return grouped((), tenant).get((), dict.fromkeys(Status.values, 0))


def oldest_waiting(tenant: str | None = None) -> dict[str, float]:
    """For each queue that has due tasks waiting, the seconds since the oldest became due."""
    mine, params = ("tenant = %s", [tenant] * 2) if tenant is not None else ("1 = 1", [])
    rows = db.query(
        f"SELECT c.queue, (SELECT place FROM {{by_lane}} WHERE stage = {Stage.READY} AND lane = c.lane "
        f"ORDER BY place LIMIT 1) FROM taskhub_count c WHERE status = 'queued' AND n > 0 AND {mine} "
        f"UNION ALL SELECT queue, MIN(run_at) FROM {{by_lane}} WHERE {_UNSETTLED} AND status = 'queued' AND {mine} "
        "GROUP BY queue",
        params,
    )
    now = clock.now()
    ages: dict[str, float] = {}
    for queue, due in rows:
        if due is not None:
            ages[queue] = max(ages.get(queue, 0), (now - due) / clock.SECOND)
    return ages
