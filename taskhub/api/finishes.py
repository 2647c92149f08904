"""Waiting for tasks to finish. However many requests wait, one poller asks the database for them all."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from taskhub.api import handover
from taskhub.models import FINISHED
from taskhub.store import db

_PAUSE_SECONDS = 0.05

_waiters: dict[asyncio.Future[None], str] = {}
_poller: asyncio.Task[None] | None = None


async def wait(task_id: str) -> None:
    """Return once the task has finished, or is deleted."""
    global _poller
    waiter = asyncio.get_running_loop().create_future()
    _waiters[waiter] = task_id
    if _poller is None or _poller.done():
        _poller = asyncio.create_task(_poll())
    try:
        await waiter
    finally:
        del _waiters[waiter]


async def _poll() -> None:
    spent = 0.0
    while True:
        await asyncio.sleep(min(max(_PAUSE_SECONDS, 10 * spent), 1))  # a tenth of a thread, however many wait
        asked, started = dict(_waiters), time.monotonic()
        if not asked:
            return
        with suppress(*db.UNAVAILABLE):  # it may be back before they give up
            unfinished = await handover.in_thread(_unfinished, list(set(asked.values())))
            for waiter, task_id in asked.items():
                if task_id not in unfinished and not waiter.done():
                    waiter.set_result(None)
        spent = time.monotonic() - started


def _unfinished(task_ids: Sequence[str]) -> set[str]:
    sql = "SELECT id, status FROM {by_id} WHERE id IN (...)"
    return {row[0] for batch in db.batches(task_ids) for row in db.query(sql, ids=batch) if row[1] not in FINISHED}
