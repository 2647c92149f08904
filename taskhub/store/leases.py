"""Who is alive: the leases of workers and of the leading dispatcher, by the database's clock."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from taskhub import clock, conf
from taskhub.store import db, payloads


class LiveWorker(NamedTuple):
    id: int
    name: str
    slots: int
    processes: int
    consuming: bool
    started_at: int
    seen_at: int
    queues: list[str]
    types: dict[str, dict[str, Any]]  # each with its `concurrency`, `rate` (starts a second) and `repeatable`, if any


class LiveLeader(NamedTuple):
    name: str
    broker_up: bool
    silent_seconds: float


_parse = lru_cache(maxsize=64)(json.loads)  # workers of one release all say the same


def _worker_lease() -> int:
    return round(conf.settings().lease_seconds * clock.SECOND)


def _leader_lease() -> int:
    return round(conf.settings().leader_lease_seconds * clock.SECOND)


def register_worker(worker_id: int, name: str, queues: Sequence[str], types: dict[str, dict[str, Any]]) -> None:
    db.execute(
        "INSERT INTO taskhub_worker (id, name, slots, processes, consuming, started_at, seen_at, queues, types) "
        f"VALUES (%s, %s, 0, 0, %s, {{now}}, {{now}}, %s, %s) {db.keep_existing('id')}",
        (worker_id, name, False, payloads.dump(queues), payloads.dump(types)),
    )


def renew_worker(worker_id: int, slots: int, processes: int, consuming: bool) -> bool:
    """False if the dispatcher has ended the lease. A late renewal is as good as any until then."""
    sql = "UPDATE taskhub_worker SET seen_at = {now}, slots = %s, processes = %s, consuming = %s WHERE id = %s"
    return bool(db.execute(sql, (slots, processes, consuming, worker_id)))


def end_worker(worker_id: int) -> None:
    db.execute("DELETE FROM taskhub_worker WHERE id = %s", (worker_id,))


def end_silent_workers() -> list[str]:
    """End the leases that have run out, in the leader's transaction, and return those workers' names."""
    rows = db.query("SELECT id, name FROM taskhub_worker WHERE seen_at < {now} - %s {lock_free}", (_worker_lease(),))
    for worker_id, _ in rows:
        end_worker(worker_id)
    return [name for _, name in rows]


def live_workers() -> list[LiveWorker]:
    sql = f"SELECT {', '.join(LiveWorker._fields)} FROM taskhub_worker WHERE seen_at >= {{now}} - %s ORDER BY name"
    return [
        LiveWorker._make((*row[:4], bool(row[4]), *row[5:7], _parse(row[7]), _parse(row[8])))
        for row in db.query(sql, (_worker_lease(),))
    ]


def live_leader() -> LiveLeader | None:
    sql = "SELECT name, broker_up, {now} - seen_at FROM taskhub_leader WHERE seen_at >= {now} - %s"
    for name, broker_up, silent in db.query(sql, (_leader_lease(),)):
        return LiveLeader(name, bool(broker_up), silent / clock.SECOND)
    return None


@db.transactional
def take_lead(name: str) -> int | None:
    """Become the leader if nobody is, and return the new epoch."""
    taken = db.execute(
        "UPDATE taskhub_leader SET epoch = epoch + 1, name = %s, seen_at = {now} "
        "WHERE id = 1 AND (seen_at IS NULL OR seen_at < {now} - %s)",
        (name, _leader_lease()),
    )
    if not taken:
        return None
    epoch: int = db.query("SELECT epoch FROM taskhub_leader WHERE id = 1")[0][0]
    db.insert("taskhub_term", "id, epoch", [(1, epoch)], db.update_existing("id", "epoch"))
    return epoch


def renew_lead(epoch: int, broker_up: bool) -> bool:
    sql = "UPDATE taskhub_leader SET seen_at = {now}, broker_up = %s WHERE id = 1 AND epoch = %s"
    return bool(db.execute(sql, (broker_up, epoch)))


def holds_lead(epoch: int) -> bool:
    """Check the epoch, and keep anyone from taking over until this transaction ends. Renewals go on meanwhile."""
    return bool(db.query("SELECT 1 FROM taskhub_term WHERE id = 1 AND epoch = %s {share}", (epoch,)))


def resign(epoch: int) -> None:
    db.execute("UPDATE taskhub_leader SET seen_at = NULL WHERE id = 1 AND epoch = %s", (epoch,))
