"""Fills a MariaDB database with tasks as the dispatcher would have left them, much faster than running them."""

from benchmarks import rig  # noqa: F401  (sets Django up)
from taskhub import clock
from taskhub.models import Stage, Tenant
from taskhub.store import db, ids

_CHUNK = 100_000
_STAGES = {"queued": Stage.READY, "scheduled": Stage.PARKED, "succeeded": Stage.FINISHED, "dead": Stage.DEAD}
_DEAD_SHARE = 200  # one finished task in so many is dead
_HOUR = 3600 * clock.SECOND


def create_tenants(count: int) -> None:
    Tenant.objects.bulk_create(Tenant(name=f"t{n}") for n in range(count))
    db.execute("CREATE TABLE lanes (n INT, type VARCHAR(30), lane BIGINT, PRIMARY KEY (type, n))")
    types = ("nothing", "nothing_repeatable")
    rows = [(n, type, ids.lane("default", f"t{n}", type, 5)) for n in range(count) for type in types]
    db.insert("lanes", "n, type, lane", rows)


def fill(count: int) -> None:
    """Add tasks, of which a third wait and the rest have finished."""
    waiting = count // 3
    dead = (count - waiting) // _DEAD_SHARE
    add("succeeded", count - waiting - dead)
    add("dead", dead)
    add("queued", waiting)


def add(status: str, count: int, type: str = "nothing") -> None:
    """Add tasks, spread over the tenants in turn, with times that increase up to an hour ago."""
    tenants = Tenant.objects.count() - 1
    ran, later = status in ("succeeded", "dead"), status == "scheduled"
    for done in range(0, count, _CHUNK):
        at = f"({clock.now() - _HOUR} + seq)"
        due = f"{at} + {24 * _HOUR * later}"
        prefix = ids.task_id()[:24]
        db.execute(
            "INSERT INTO taskhub_task (id, tenant, type, queue, priority, status, counted, listed, stage, lane, "
            "attempts, actor, created_at, run_at, place, wake_at, started_at, finished_at, codec, positional, payload, "
            "error) SELECT STRAIGHT_JOIN "
            "CONCAT(%s, LPAD(seq, 12, 0)), CONCAT('t', n), type, 'default', 5, %s, %s, %s, %s, lane, "
            f"%s, '', {at}, {due}, {due}, IF(%s, {due}, NULL), IF(%s, {at}, NULL), IF(%s, {at}, NULL), "
            f"'json', 0, %s, %s FROM seq_1_to_{min(_CHUNK, count - done)} "
            f"JOIN lanes ON type = %s AND n = seq MOD {tenants}",
            (
                *(prefix, status, status, status, _STAGES[status], ran, later, ran, ran, "{}"),
                *('{"cause":"exception","type":"ValueError","message":"no"}' if status == "dead" else None, type),
            ),
        )
        new = (prefix, f"{prefix}:")
        db.execute(
            "INSERT INTO taskhub_count (status, lane, tenant, queue, type, priority, n) "
            "SELECT status, lane, tenant, queue, type, priority, COUNT(*) FROM {by_id} WHERE id BETWEEN %s AND %s "
            "GROUP BY status, lane, tenant, queue, type, priority ON DUPLICATE KEY UPDATE n = n + VALUES(n)",
            new,
        )
        if status == "dead":
            db.execute(
                "INSERT INTO taskhub_deadletter (task_id, tenant, type, queue, cause, lane, rounds, `group`, died_at) "
                "SELECT id, tenant, type, queue, 'exception', lane, 0, LPAD(RIGHT(id, 1), 16, 0), finished_at "
                "FROM {by_id} WHERE id BETWEEN %s AND %s",
                new,
            )
    db.query("ANALYZE TABLE taskhub_task, taskhub_count, taskhub_deadletter")
