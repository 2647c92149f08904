"""`get()`: waiting for results by looking at their rows, often at first, since most tasks are quick."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from celery import states
from celery.exceptions import TimeoutError
from django.db import connections

from taskhub.models import FINISHED
from taskhub.store import db

Meta = dict[str, Any]


class Polling:
    supports_native_join = True
    get_task_meta: Callable[..., Meta]
    _uses_database: Callable[[], bool]

    def wait_for(self, task_id: str, timeout: float | None = None, interval: float = 0.5, **options: Any) -> Meta:
        return next(self.get_many([task_id], timeout, interval, **options))[1]

    def wait_for_pending(self, result: Any, callback: Any = None, propagate: bool = True, **options: Any) -> Any:
        result._maybe_set_cache(self.wait_for(result.id, **options))
        return result.maybe_throw(propagate=propagate, callback=callback)

    def get_many(
        self,
        task_ids: Iterable[str],
        timeout: float | None = None,
        interval: float = 0.5,
        no_ack: bool = True,
        on_message: Callable[[Meta], None] | None = None,
        on_interval: Callable[[], None] | None = None,
        max_iterations: int | None = None,
    ) -> Iterator[tuple[str, Meta]]:
        started, looks, rest_until = time.monotonic(), 0, 0.0
        waiting: dict[str, Any] = dict.fromkeys(task_ids, (states.PENDING, "None"))
        while True:
            for task_id in list(waiting) if on_message or len(waiting) == 1 else self._maybe_ready(list(waiting)):
                meta = self.get_task_meta(task_id)
                if on_message and waiting[task_id] != (seen := (meta["status"], repr(meta["result"]))):
                    waiting[task_id] = seen
                    on_message(meta)
                if meta["status"] in states.READY_STATES:
                    del waiting[task_id]
                    yield task_id, meta
            looks, waited = looks + 1, time.monotonic() - started
            if not waiting or looks == max_iterations:
                return
            if looks == 1 and self._uses_database():
                _refuse_to_hang(str(next(iter(waiting))))
            if on_interval and waited >= rest_until:  # it looks at every parent, which in a large chord takes long
                on_interval()
                rest_until = waited + 10 * (time.monotonic() - started - waited)
            if timeout is not None and waited >= timeout:
                raise TimeoutError("The operation timed out.")
            time.sleep(min(interval, 0.005 + waited / 10))

    def _maybe_ready(self, task_ids: list[str]) -> list[str]:
        sql = "SELECT id, status FROM {by_id} WHERE id IN (...)"
        batches = db.batches(task_ids) if self._uses_database() else ()
        busy = {row[0] for some in batches for row in db.query(sql, ids=some) if row[1] not in FINISHED}
        return [task_id for task_id in task_ids if task_id not in busy]


def _refuse_to_hang(task_id: str) -> None:
    """No worker can see a task, or on SQLite record one, while the caller's transaction holds it."""
    mine = db.connection()
    if not mine.in_atomic_block:
        return
    if mine.vendor != "sqlite":
        sql = "SELECT 1 FROM taskhub_task WHERE id = %s UNION ALL SELECT 1 FROM taskhub_step WHERE task_id = %s"
        with closing(connections.create_connection(mine.alias)) as other, other.cursor() as cursor:
            cursor.execute(sql, (task_id, task_id))
            if cursor.fetchall() or not db.query(sql, (task_id, task_id)):
                return
    raise RuntimeError(
        f"Task {task_id} cannot finish before this transaction commits, so waiting for it here would never end. "
        "Call get() after the atomic block. (ATOMIC_REQUESTS and Django's TestCase open one too.)"
    )
