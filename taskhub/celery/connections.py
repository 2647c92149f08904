"""Keeps a worker's database connections, which Celery closes around every task at more cost than most tasks have."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from celery import Celery, signals
from django.core.cache import close_caches
from django.db import Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper

_IDLE_SECONDS = 1

_local = threading.local()


def keep_open(app: Celery) -> None:
    for fixup in app._fixups:
        if in_worker := getattr(fixup, "worker_fixup", None):
            signals.task_prerun.disconnect(in_worker.on_task_prerun)
            signals.task_postrun.disconnect(in_worker.on_task_postrun)


@contextmanager
def borrowed(repair: Callable[[], None]) -> Iterator[None]:
    """For tasks that run inside a user's test, whose transaction must survive: `repair` replaces every drop."""
    _local.repair = repair
    try:
        yield
    finally:
        del _local.repair


def before_message() -> None:
    """Drop connections that died while idle, so that no task fails on one."""
    if hasattr(_local, "repair"):
        return
    _local.connections = connections.all()
    if time.monotonic() - getattr(_local, "used_at", 0) > _IDLE_SECONDS:
        for connection in _local.connections:
            if connection.connection is not None and not connection.is_usable():
                _discard(connection)


def after_message() -> None:
    _local.used_at = time.monotonic()
    close_caches()


def after_task() -> None:
    """Drop connections that a task broke or left in a transaction: the record of its outcome must really commit."""
    if hasattr(_local, "repair"):
        _local.repair()
        return
    for connection in getattr(_local, "connections", ()):
        if connection.connection is not None:
            left_open = connection.in_atomic_block or connection.autocommit != connection.settings_dict["AUTOCOMMIT"]
            if left_open or connection.errors_occurred:
                _discard(connection)


def distrust() -> None:
    """An exception from a signal handler may have come between a statement and its answer."""
    for connection in getattr(_local, "connections", ()):
        connection.errors_occurred = True


def _discard(connection: BaseDatabaseWrapper) -> None:
    connection.in_atomic_block = False
    with suppress(Error):
        connection.close()
    connection.connection = None
