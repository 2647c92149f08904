"""Plain SQL for the hot statements, written once for MySQL, MariaDB, PostgreSQL and SQLite.

A statement may hold the placeholders of `_DIALECTS`, and may end its parameters with `IN (...)`, filled from `ids`.
"""

import logging
import random
import time
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from taskhub import conf

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

UNAVAILABLE = (OperationalError, InterfaceError)

_SERVER = {"lock": "FOR UPDATE", "lock_free": "FOR UPDATE SKIP LOCKED"}
_STANDARD_UPSERT = {
    "ignore": "ON CONFLICT ({0}) DO NOTHING",
    "upsert": "ON CONFLICT ({0}) DO UPDATE SET",
    "new": "excluded.{0}",
}
_INDEXES = {
    "by_lane": "taskhub_task_lane",
    "by_wake": "taskhub_task_wake",
    "by_age": "taskhub_task_newest",
    "by_tenant": "taskhub_task_of_tenant",
    "by_status": "taskhub_task_of_status",
    "by_type": "taskhub_task_of_type",
}
# The task table is named with its index: on a queue, statistics are always stale, and a wrong plan locks or scans it.
_DIALECTS = {
    "mysql": {
        **_SERVER,
        "share": "LOCK IN SHARE MODE",
        "now": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
        "by_id": "taskhub_task FORCE INDEX (PRIMARY)",
        **{name: f"taskhub_task FORCE INDEX ({index})" for name, index in _INDEXES.items()},
        "ignore": "ON DUPLICATE KEY UPDATE {1} = {1}",
        "upsert": "ON DUPLICATE KEY UPDATE",
        "new": "VALUES({0})",
    },
    "postgresql": {
        **_SERVER,
        **_STANDARD_UPSERT,
        "share": "FOR SHARE",
        "now": "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)",
        **dict.fromkeys(("by_id", *_INDEXES), "taskhub_task"),
    },
    "sqlite": {
        **_STANDARD_UPSERT,
        **dict.fromkeys(("lock", "lock_free", "share"), ""),  # a transaction has the whole database
        "now": "CAST((julianday('now') - 2440587.5) * 86400000000 AS INTEGER)",
        "by_id": "taskhub_task INDEXED BY sqlite_autoindex_taskhub_task_1",
        **{name: f"taskhub_task INDEXED BY {index}" for name, index in _INDEXES.items()},
    },
}


def connection() -> BaseDatabaseWrapper:
    return connections[conf.settings().database]


@lru_cache(maxsize=1024)
def _translate(sql: str, vendor: str) -> str:
    return sql.format_map(_DIALECTS[vendor])


def _run(sql: str, params: Sequence[Any], ids: Sequence[Any] | None, read: Callable[[Any], T]) -> T:
    database = connection()
    sql = _translate(sql, database.vendor)
    if ids is not None:
        sql, params = sql.replace("(...)", f"({','.join(['%s'] * len(ids)) or 'NULL'})"), [*params, *ids]
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        with database.wrap_database_errors:
            return read(cursor.cursor)


def execute(sql: str, params: Sequence[Any] = (), ids: Sequence[Any] | None = None) -> int:
    """Run a statement and return how many rows it matched."""
    return int(_run(sql, params, ids, lambda cursor: cursor.rowcount))


def query(sql: str, params: Sequence[Any] = (), ids: Sequence[Any] | None = None) -> Sequence[tuple[Any, ...]]:
    rows: Sequence[tuple[Any, ...]] = _run(sql, params, ids, lambda cursor: cursor.fetchall())
    return rows


def insert(table: str, columns: str, rows: Sequence[Sequence[Any]], on_conflict: str = "") -> None:
    """Insert rows, in statements small enough for any server. More than one row needs a transaction around it."""
    if not rows:
        return
    sql = f"INSERT INTO {table} ({columns}) VALUES ({','.join(['%s'] * len(rows[0]))}) {on_conflict}"
    with connection().cursor() as cursor:
        if len(rows) == 1:
            cursor.execute(sql, rows[0])
        else:
            cursor.executemany(sql, rows)


def delete(table: str, ids: Sequence[Any]) -> None:
    """Delete by `id`. Given a list, MySQL scans a small table, hint or not, and waits for every uncommitted row."""
    if connection().vendor == "mysql":
        with connection().cursor() as cursor:
            cursor.executemany(f"DELETE FROM {table} WHERE id = %s", [(each,) for each in ids])
    else:
        execute(f"DELETE FROM {table} WHERE id IN (...)", ids=ids)


def keep_existing(key: str) -> str:
    """An `on_conflict` that leaves the existing row alone."""
    return _DIALECTS[connection().vendor]["ignore"].format(key, key.partition(",")[0])


def update_existing(key: str, column: str, value: str = "{new}") -> str:
    """An `on_conflict` that sets `column` to `value`, in which `{new}` is the value that was offered."""
    dialect = _DIALECTS[connection().vendor]
    return f"{dialect['upsert'].format(key)} {column} = {value.format(new=dialect['new'].format(column))}"


def now() -> int:
    """The database's clock, by which all leases run."""
    return int(query("SELECT {now}")[0][0])


def batches(items: Sequence[T], size: int = 500) -> Iterable[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def atomic() -> transaction.Atomic:
    database: Any = connection()
    if database.vendor == "sqlite" and not database.in_atomic_block:
        # A host's SQLite defers its locks, and a transaction that reads and then writes would fail at once.
        return _Immediate(database.alias, savepoint=True, durable=False)
    return transaction.atomic(conf.settings().database)


class _Immediate(transaction.Atomic):
    def __enter__(self) -> None:
        database: Any = connection()
        database.ensure_connection()
        usual, database.transaction_mode = database.transaction_mode, "IMMEDIATE"
        try:
            super().__enter__()
        finally:
            database.transaction_mode = usual


def transactional(function: Callable[P, T]) -> Callable[P, T]:
    """Run in the caller's transaction or, if there is none, in one of its own that a deadlock starts again."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if connection().in_atomic_block:
            return function(*args, **kwargs)
        tries = 0
        while True:
            try:
                with atomic():
                    return function(*args, **kwargs)
            except OperationalError as error:
                tries += 1
                if tries == 8 or not _is_deadlock(error):
                    raise
                time.sleep(random.uniform(0, 0.005 * tries))

    return run


def _is_deadlock(error: OperationalError) -> bool:
    return error.args[:1] == (1213,) or getattr(error.__cause__, "sqlstate", None) in ("40P01", "40001")


def reconnect() -> None:
    """Drop this thread's connection; the next statement opens a new one."""
    try:
        connection().close()
    except UNAVAILABLE:
        connection().connection = None


def persistently(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call until the database answers. For saves that are safe to repeat, where giving up would lose finished work."""
    tries = 0
    while True:
        try:
            return function(*args, **kwargs)
        except UNAVAILABLE as error:
            if connection().in_atomic_block:
                raise
            if tries % 30 == 1:
                log.warning("The database is unavailable (%s); trying until it returns.", error)
            reconnect()
            time.sleep(min(1, 0.1 * tries))
            tries += 1


def set_deadlines(lock_seconds: float, idle_seconds: float) -> None:
    """Bound this connection's waits for locks, and have the server end it if it freezes while holding some."""
    vendor = connection().vendor
    if vendor == "mysql":
        execute(
            "SET innodb_lock_wait_timeout = %s, wait_timeout = %s", (max(1, round(lock_seconds)), round(idle_seconds))
        )
    elif vendor == "postgresql":
        execute(
            "SELECT set_config('lock_timeout', %s, false), "
            "set_config('idle_in_transaction_session_timeout', %s, false)",
            (str(round(lock_seconds * 1000)), str(round(idle_seconds * 1000))),
        )
    else:
        execute(f"PRAGMA busy_timeout = {round(lock_seconds * 1000)}")
