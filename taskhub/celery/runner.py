"""`taskhub.run(ids, token)` in a worker's child: claim each task of a message, and run it."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

from celery import Celery
from celery.exceptions import Ignore, Retry

from taskhub.celery import board, connections, logs, policy, types
from taskhub.celery.bundle import Bundle
from taskhub.celery.context import running
from taskhub.celery.tracer import Tracer
from taskhub.store import backlog, db, ids, transitions
from taskhub.store.records import Claim, Failure, Sent

log = logging.getLogger(__name__)

INTERRUPT = signal.SIGUSR1


class Host(NamedTuple):
    """What a worker tells its child with each message."""

    worker_id: int
    name: str
    pid: int
    board: str
    soft_limit: float | None
    hard_limit: float | None


class Unsuccessful(NamedTuple):
    """How a message's task ended, for Celery's events."""

    event: str
    exception: str
    traceback: str


@cache
def of(app: Celery) -> "Runner":
    return Runner(app)


class Runner:
    def __init__(self, app: Celery) -> None:
        self._app = app
        self._tracer = cache(Tracer)
        self._policy = lru_cache(maxsize=256)(policy.decide)
        logs.keep()

    def __call__(
        self, _id: str, args: list[Any], kwargs: dict[str, Any], request: dict[str, Any]
    ) -> tuple[Any, bool, float, str]:
        """Takes and returns what Celery's tracer does."""
        task_ids, token = args
        host, started = Host(*request["taskhub_host"]), time.monotonic()
        connections.before_message()
        rows = _load(task_ids, token)
        traced = []
        if rows and rows[0].id != task_ids[0]:
            # Another copy of the message may be at work, and running limits count on one task at a time from each.
            db.persistently(transitions.hand_back, [row.id for row in rows], token)
        elif rows:
            claim = Claim(ids.nonce(), token, 1, host.worker_id, host.name, 0)
            slot = board.Slot(host.board, [row.id for row in rows], claim)
            settled = False
            try:
                with _interruptible(host):
                    traced = self._run(rows, claim, kwargs, host, slot)
                settled = True
            finally:
                slot.close(settled)
        connections.after_message()
        return _outcome(traced, len(rows) > 1, time.monotonic() - started)

    def _run(self, rows: list[Sent], claim: Claim, how: dict[str, Any], host: Host, slot: board.Slot) -> list[Any]:
        task = self._app.tasks.get(rows[0].type)
        if task is None:  # an older release; the pause keeps the message from spinning until a newer one is free
            time.sleep(0.1)
            db.persistently(transitions.hand_back, [row.id for row in rows], claim.token)
            return []
        kind = types.of(task)

        def policy_for(options: str | None) -> policy.Policy:
            return self._policy(kind, options, host.soft_limit, host.hard_limit)

        alone = len(rows) == 1
        bundle = Bundle(kind, rows, claim, slot, policy_for, how.get("together", False))
        traced = bundle.run(self._tracer(kind, host.name, alone), how.get("budget", 0))
        if not alone and (succeeded := [task_id for task_id, each in traced.items() if not each.info]):
            log.info("Tasks %s succeeded, worker=%s: %s", kind.name, host.name, " ".join(succeeded))
        return list(traced.values())


def _load(task_ids: list[str], token: int) -> list[Sent]:
    """Nothing is claimed yet, so an outage need not hold up a shutdown: the dispatcher will send the message again."""
    for _ in range(2):
        try:
            return backlog.load(task_ids, token)
        except db.UNAVAILABLE:
            db.reconnect()
    return []


@contextmanager
def _interruptible(host: Host) -> Iterator[None]:
    """In a child process, take the worker's signal; and let tasks finish when a whole process group gets SIGTERM."""
    if os.getpid() == host.pid or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(INTERRUPT, _interrupt)
    previous = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _interrupt(*_: Any) -> None:
    if attempt := running.get():
        try:
            attempt.interrupt()
        except BaseException:
            connections.distrust()
            raise


def _outcome(traced: list[Any], bundled: bool, seconds: float) -> tuple[Any, bool, float, str]:
    if bundled or not traced:
        failed = sum(1 for each in traced if each.info)
        return None, False, seconds, f"{len(traced)} tasks run, {failed} unsuccessful"
    info = traced[0].info
    if info is None or isinstance(info.retval, Ignore):
        return None, False, seconds, traced[0].retstr or str(info and info.retval)
    retrying = isinstance(info.retval, Retry)
    failure = Failure.of((retrying and info.retval.exc) or info.retval)
    event = "task-retried" if retrying else "task-failed"
    return Unsuccessful(event, f"{failure.type}: {failure.message}", failure.traceback), True, seconds, ""
