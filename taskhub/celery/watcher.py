"""A worker's watch over its children: time limits, cancellations and deaths. It needs neither database nor broker."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from billiard.common import human_status

from taskhub import conf
from taskhub.celery import board
from taskhub.celery.runner import INTERRUPT
from taskhub.store.records import Failure

log = logging.getLogger(__name__)

_OVERDUE_SECONDS = 0.2


class Loss(NamedTuple):
    """A message whose process is gone, and why."""

    entry: board.Entry
    failure: Failure
    may_rerun: bool


class _Marks:
    """What has been done about one attempt."""

    def __init__(self, entry: board.Entry) -> None:
        self.cancel_note = entry.note("cancel")
        self.warned = False
        self.cancelled_at: float | None = None


class Watcher:
    def __init__(self, folder: Path, exit_code: Callable[[int], int | None]) -> None:
        self.folder = folder
        self.busy: list[board.Entry] = []
        self.overdue: list[board.Entry] = []  # bundles that are past their budget, and will start no more tasks
        self.cancelled: set[tuple[int, str]] = set()  # claims and ids of running tasks; the heartbeat sets it
        self.losses: dict[Path, Loss] = {}  # the heartbeat settles them
        self._exit_code = exit_code
        self._marks: dict[tuple[int, int], _Marks] = {}
        self._killed: dict[Path, tuple[Failure, bool]] = {}

    def look(self) -> None:
        long_ago = time.monotonic() - conf.settings().longest_bundle_seconds - _OVERDUE_SECONDS
        entries = board.entries(self.folder)
        self.busy = [entry for entry in entries if entry.alive]
        self.overdue = [e for e in self.busy if e.state.phase == board.WORKING and e.state.started_at < long_ago]
        marks = {}
        for entry in entries:
            if entry.alive:
                key = (entry.state.claim, entry.state.position)
                marks[key] = self._marks.get(key) or _Marks(entry)
                self._enforce(entry, marks[key])
            elif entry.path not in self.losses:
                self.losses[entry.path] = Loss(
                    entry, *(self._killed.pop(entry.path, None) or (self._crash(entry), True))
                )
        for key, done in self._marks.items():
            if key not in marks and done.cancelled_at is not None:
                done.cancel_note.unlink(missing_ok=True)
        self._marks = marks

    def _crash(self, entry: board.Entry) -> Failure:
        code = self._exit_code(entry.pid)
        return Failure(
            "crash", "WorkerLostError", f"Its process ended{'' if code is None else f' with {human_status(code)}'}."
        )

    def _enforce(self, entry: board.Entry, marks: _Marks) -> None:
        state, now, grace = entry.state, time.monotonic(), conf.settings().kill_grace_seconds
        cancelled = (state.claim, entry.task_id) in self.cancelled
        if state.phase == board.WORKING and marks.cancelled_at is None and cancelled:
            marks.cancelled_at = now
            marks.cancel_note.touch()
            _signal(entry, INTERRUPT)
        if state.phase == board.WORKING and not marks.warned and 0 < state.soft_limit <= now - state.started_at:
            marks.warned = True
            _signal(entry, INTERRUPT)
        if state.phase != board.SAVING and 0 < state.hard_limit <= now - state.started_at:
            message = f"It was killed at its hard time limit of {state.hard_limit:g} s."
            self._kill(entry, Failure("timeout", "TimeLimitExceeded", message), state.retries_timeouts)
        elif state.phase == board.WORKING and marks.cancelled_at is not None and now - marks.cancelled_at >= grace:
            message = f"It was cancelled, and killed when it had not stopped after {grace:g} s."
            self._kill(entry, Failure("cancelled", "TaskCancelled", message), True)

    def _kill(self, entry: board.Entry, failure: Failure, may_rerun: bool) -> None:
        # Stopped first, so that it cannot move on to another task between this look and the kill.
        if _signal(entry, signal.SIGSTOP):
            again = board.read(entry.path)
            if again and again.state == entry.state:
                log.warning("Killing the process of task %s. %s", entry.task_id, failure.message)
                self._killed[entry.path] = (failure, may_rerun)
            _signal(entry, signal.SIGKILL if entry.path in self._killed else signal.SIGCONT)

    def kill_all(self) -> None:
        for entry in board.entries(self.folder):
            if entry.alive:
                _signal(entry, signal.SIGKILL)


def _signal(entry: board.Entry, number: int) -> bool:
    if entry.pid != os.getpid():  # the threads and solo pools run tasks in this very process
        with suppress(ProcessLookupError):
            os.kill(entry.pid, number)
            return True
    return False
