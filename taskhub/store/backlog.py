"""What the dispatcher and workers read to move tasks along. Each query follows one index for a bounded distance."""

from collections.abc import Sequence
from typing import NamedTuple

from taskhub import clock
from taskhub.models import Stage
from taskhub.store import db
from taskhub.store.counts import Lane
from taskhub.store.records import Sent

_SENT = ", ".join(Sent._fields)
_SMALL = "CASE WHEN LENGTH(payload) + COALESCE(LENGTH(body), 0) < 10000 THEN"
_SENT_IF_SMALL = _SENT.replace("payload, body", f"{_SMALL} payload ELSE '' END, {_SMALL} body END")


class InFlight(NamedTuple):
    """The unfinished tasks of one message."""

    token: int
    lane: Lane
    unclaimed: int
    running: int
    worker_id: int | None
    started_at: int | None


class Waiting(NamedTuple):
    id: str
    attempts: int
    place: int


def queued_lanes() -> dict[Lane, int]:
    """The lanes that hold queued tasks, with how many, the sent and running ones included."""
    rows = db.query(
        "SELECT lane, tenant, queue, type, priority, n FROM taskhub_count WHERE status = 'queued' AND n > 0"
    )
    return {Lane._make(row[:5]): row[5] for row in rows}


def head(lane: int, limit: int, after: Waiting | None = None) -> list[Waiting]:
    """Lock and return the oldest ready tasks of a lane, or those that follow one."""
    place, task_id = (after.place, after.id) if after else (-1, "")
    rows = db.query(
        f"SELECT id, attempts, place FROM {{by_lane}} WHERE stage = {Stage.READY} AND lane = %s "
        "AND place >= %s AND (place > %s OR (place = %s AND id > %s)) ORDER BY place, id LIMIT %s {lock_free}",
        (lane, place, place, place, task_id, limit),
    )
    return list(map(Waiting._make, rows))


def in_flight() -> list[InFlight]:
    rows = db.query(
        "SELECT m.token, c.lane, c.tenant, c.queue, c.type, c.priority, m.tasks, m.running, m.worker_id, m.started_at "
        "FROM (SELECT token, lane, COUNT(*) AS tasks, "
        "COUNT(CASE WHEN status = 'running' THEN 1 END) AS running, "
        "MAX(CASE WHEN status = 'running' THEN worker_id END) AS worker_id, "
        "MIN(CASE WHEN status = 'running' THEN started_at END) AS started_at "
        f"FROM {{by_lane}} WHERE stage = {Stage.SENT} GROUP BY token, lane) m "
        "JOIN taskhub_count c ON c.status = 'queued' AND c.lane = m.lane"
    )
    return [InFlight(row[0], Lane._make(row[1:6]), row[6] - row[7], *row[7:]) for row in rows]


def unclaimed(message: InFlight) -> list[str]:
    rows = db.query(
        f"SELECT id FROM {{by_lane}} WHERE stage = {Stage.SENT} AND lane = %s AND token = %s AND status = 'queued' "
        "ORDER BY place, id",
        (message.lane.id, message.token),
    )
    return [row[0] for row in rows]


def next_wake() -> int | None:
    rows = db.query("SELECT wake_at FROM {by_wake} WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1")
    return rows[0][0] if rows else None


def woken(limit: int) -> tuple[list[str], list[str]]:
    """Lock tasks whose time has come, and return the ids of those that are due and of those that have expired."""
    now = clock.now()
    rows = db.query(
        "SELECT id, expires_at FROM {by_wake} WHERE wake_at <= %s ORDER BY wake_at LIMIT %s {lock_free}", (now, limit)
    )
    expired = {task_id for task_id, expires_at in rows if expires_at is not None and expires_at <= now}
    return [task_id for task_id, _ in rows if task_id not in expired], list(expired)


def orphans() -> dict[tuple[int, str], list[str]]:
    """Running tasks whose worker has no lease, by claim and worker name."""
    rows = db.query(
        f"SELECT claim, worker, id FROM {{by_lane}} WHERE stage = {Stage.SENT} AND status = 'running' "
        "AND NOT EXISTS (SELECT 1 FROM taskhub_worker w WHERE w.id = worker_id)"
    )
    found: dict[tuple[int, str], list[str]] = {}
    for claim, worker, task_id in rows:
        found.setdefault((claim, worker), []).append(task_id)
    return found


def load(task_ids: Sequence[str], token: int) -> list[Sent]:
    """The tasks that a message can still start, in its order. Large arguments are left for `with_arguments`."""
    rows = db.query(
        f"SELECT {_SENT if len(task_ids) == 1 else _SENT_IF_SMALL} FROM {{by_id}} "
        f"WHERE status = 'queued' AND stage = {Stage.SENT} AND token = %s AND id IN (...)",
        (token,),
        task_ids,
    )
    found = {row[0]: Sent._make(row) for row in rows}
    return [found[task_id] for task_id in task_ids if task_id in found]


def with_arguments(row: Sent) -> Sent:
    found = db.query("SELECT payload, body FROM {by_id} WHERE id = %s", (row.id,))
    return row._replace(payload=found[0][0], body=found[0][1]) if found else row


def held(task_ids: Sequence[str], claim_id: int, status: str) -> list[str]:
    """Those tasks that are in `status` under this claim: how to learn what an uncertain commit did."""
    rows = db.query(
        "SELECT id FROM {by_id} WHERE status = %s AND claim = %s AND id IN (...)", (status, claim_id), task_ids
    )
    return [row[0] for row in rows]


def cancel_requested(task_ids: Sequence[str]) -> set[str]:
    return {row[0] for row in db.query("SELECT id FROM {by_id} WHERE cancel_requested AND id IN (...)", ids=task_ids)}


def finished_before(lane: int, cutoff: int, limit: int) -> list[str]:
    rows = db.query(
        f"SELECT id FROM {{by_lane}} WHERE stage = {Stage.FINISHED} AND lane = %s AND place < %s "
        "ORDER BY place LIMIT %s",
        (lane, cutoff, limit),
    )
    return [row[0] for row in rows]
