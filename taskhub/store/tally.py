"""The dispatcher's inbox. A tally takes the rows that changed, counts them, and files each under its stage.

Tasks that succeed together are filed by their worker, which leaves one receipt to be counted in place of their rows.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Flag
from itertools import accumulate
from typing import NamedTuple

from taskhub import clock
from taskhub.models import Stage, Task
from taskhub.store import counts, db, ids, payloads, signals
from taskhub.store.counts import Lane
from taskhub.store.records import Sent

BATCH = 1000
ANNOUNCED_PER_TENANT = 100

_MOST_RECEIPTS = 500
_MOST_REDEEMED = 5000  # tasks
_RECEIPT = "lane, tenant, queue, type, priority, claim, started_at, finished_at, tasks"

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


class Pending(Flag):
    ROWS = 1
    RECEIPTS = 2


def pending() -> Pending:
    changed = f"SELECT 1 FROM {{by_lane}} WHERE stage = {Stage.CHANGED} ORDER BY lane LIMIT 1"
    ((rows, receipt),) = db.query(f"SELECT ({changed}), (SELECT MIN(id) FROM taskhub_receipt)")
    return Pending(1 if rows else 0) | Pending(0 if receipt is None else 2)


def run(after_lane: int = -1) -> list[Changed]:
    """Tally one batch, in the leader's transaction. Going on after the last lane lets no flood hide the others."""
    # Given a range, MySQL reads on past its end, through every locked or unpurged entry of the next stage.
    after, params = ("AND lane > %s", [after_lane]) if after_lane >= 0 else ("", [])
    found = db.query(
        "SELECT id, status, counted, run_at, expires_at, started_at, finished_at, claim, lane, tenant, queue, type, "
        f"priority FROM {{by_lane}} WHERE stage = {Stage.CHANGED} {after} ORDER BY lane, place, id "
        f"LIMIT {BATCH} {{lock_free}}",
        params,
    )
    lanes = {row[8]: row for row in found}
    named = {lane: Lane._make(row[8:]) for lane, row in lanes.items()}
    rows = [Changed._make((*row[:8], named[row[8]])) for row in found]
    _file(rows)
    _count(rows)
    return rows


def leave_receipt(tasks: Sequence[Sent], claim_id: int, started_at: int, finished_at: int) -> None:
    """In the transaction that records the success of these tasks of one lane."""
    tenant, queue, type, priority = tasks[0].tenant, tasks[0].queue, tasks[0].type, tasks[0].priority
    lane = Lane(ids.lane(queue, tenant, type, priority), tenant, queue, type, priority)
    due = payloads.dump({task.id: task.run_at for task in tasks})
    db.insert("taskhub_receipt", f"{_RECEIPT}, n", [(*lane, claim_id, started_at, finished_at, due, len(tasks))])


def redeem() -> list[Changed]:
    """Count the oldest receipts, in the leader's transaction."""
    sizes = dict(db.query(f"SELECT id, n FROM taskhub_receipt ORDER BY id LIMIT {_MOST_RECEIPTS}"))
    taken = [id_ for id_, total in zip(sizes, accumulate(sizes.values()), strict=True) if total <= _MOST_REDEEMED]
    found = db.query(f"SELECT {_RECEIPT} FROM taskhub_receipt WHERE id IN (...) ORDER BY id", ids=taken)
    rows = []
    for *named, claim_id, started_at, finished_at, tasks in found:
        rest = (None, started_at, finished_at, claim_id, Lane._make(named))
        rows += [Changed(task_id, "succeeded", "queued", due, *rest) for task_id, due in payloads.load(tasks).items()]
    if taken:
        db.delete("taskhub_receipt", taken)
    _count(rows)
    return rows


def _count(rows: Sequence[Changed]) -> None:
    if rows:
        changes = Counter((row.status, row.lane) for row in rows)
        changes.subtract(Counter((row.counted, row.lane) for row in rows))
        counts.add(changes)
        _announce(rows)
        signals.tallied.send(Task, rows=rows)


def _file(rows: Sequence[Changed]) -> None:
    by_filing = defaultdict(list)
    for row in rows:
        by_filing[_FILING[row.status]].append(row.id)
    for (stage, wake_at), task_ids in by_filing.items():
        db.execute(
            f"UPDATE {{by_id}} SET stage = {stage}, counted = status, listed = status, wake_at = {wake_at}, "
            "place = COALESCE(finished_at, run_at, created_at) WHERE id IN (...)",
            ids=task_ids,
        )


def _announce(rows: Sequence[Changed]) -> None:
    by_tenant = defaultdict(list)
    for row in rows:
        by_tenant[row.lane.tenant].append(row.id)
    latest = {tenant: task_ids[-ANNOUNCED_PER_TENANT:] for tenant, task_ids in by_tenant.items()}
    db.insert("taskhub_change", "at, tasks", [(clock.now(), payloads.dump(latest))])
