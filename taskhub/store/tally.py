"""The dispatcher's inbox. A tally takes the rows that changed, counts them, and files each under its stage."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from taskhub import clock
from taskhub.models import Stage, Task
from taskhub.store import counts, db, payloads, signals
from taskhub.store.counts import Lane

BATCH = 1000
ANNOUNCED_PER_TENANT = 100

_TIMED = "CASE WHEN run_at IS NULL OR expires_at < run_at THEN expires_at ELSE run_at END"
# For each status: its stage, and when the dispatcher must look at the row again.
_FILING = {
    "queued": (Stage.READY, "expires_at"),
    "scheduled": (Stage.PARKED, _TIMED),
    "retrying": (Stage.PARKED, _TIMED),
    "succeeded": (Stage.FINISHED, "NULL"),
    "cancelled": (Stage.FINISHED, "NULL"),
    "expired": (Stage.FINISHED, "NULL"),
    "dead": (Stage.DEAD, "NULL"),
}


class Changed(NamedTuple):
    id: str
    status: str
    counted: str  # the status at its last tally; empty for a new task
    run_at: int | None
    expires_at: int | None
    started_at: int | None
    finished_at: int | None
    claim: int
    lane: Lane


def pending() -> bool:
    return bool(db.query(f"SELECT 1 FROM {{by_lane}} WHERE stage = {Stage.CHANGED} ORDER BY lane LIMIT 1"))


def run(after_lane: int = -1) -> list[Changed]:
    """Tally one batch, in the leader's transaction. Going on after the last lane lets no flood hide the others."""
    found = db.query(
        "SELECT id, status, counted, run_at, expires_at, started_at, finished_at, claim, lane, tenant, queue, type, "
        f"priority FROM {{by_lane}} WHERE stage = {Stage.CHANGED} AND lane > %s ORDER BY lane, place, id "
        f"LIMIT {BATCH} {{lock_free}}",
        (after_lane,),
    )
    lanes = {row[8]: row for row in found}
    named = {lane: Lane._make(row[8:]) for lane, row in lanes.items()}
    rows = [Changed._make((*row[:8], named[row[8]])) for row in found]
    if rows:
        _file(rows)
        changes = Counter((row.status, row.lane) for row in rows)
        changes.subtract(Counter((row.counted, row.lane) for row in rows))
        counts.add(changes)
        _announce(rows)
        signals.tallied.send(Task, rows=rows)
    return rows


def _file(rows: Sequence[Changed]) -> None:
    by_filing = defaultdict(list)
    for row in rows:
        by_filing[_FILING[row.status]].append(row.id)
    for (stage, wake_at), task_ids in by_filing.items():
        db.execute(
            f"UPDATE {{by_id}} SET stage = {stage}, counted = status, wake_at = {wake_at}, "
            "place = COALESCE(finished_at, run_at, created_at) WHERE id IN (...)",
            ids=task_ids,
        )


def _announce(rows: Sequence[Changed]) -> None:
    by_tenant = defaultdict(list)
    for row in rows:
        by_tenant[row.lane.tenant].append(row.id)
    latest = {tenant: task_ids[-ANNOUNCED_PER_TENANT:] for tenant, task_ids in by_tenant.items()}
    db.insert("taskhub_change", "at, tasks", [(clock.now(), payloads.dump(latest))])
