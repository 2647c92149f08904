"""A worker's own database work: its lease, its tasks' cancellations and reports, and what its children lost."""

import logging
import time
from collections.abc import Callable
from typing import Any

from taskhub import conf
from taskhub.celery.watcher import Loss, Watcher
from taskhub.store import backlog, db, ids, leases, transitions
from taskhub.store.records import Claim, Failure, Report, Retry

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.4
_BYSTANDER = Failure("crash", "WorkerLostError", "Its process was killed to stop another task of its bundle.")


class Heartbeat:
    def __init__(
        self,
        name: str,
        queues: list[str],
        types: dict[str, dict[str, Any]],
        watcher: Watcher,
        capacity: Callable[[], tuple[int, int, bool]],
    ) -> None:
        self.worker_id = ids.nonce()
        self.renewed_at = 0.0
        self._name, self._queues, self._types, self._watcher, self._capacity = name, queues, types, watcher, capacity
        self._registered = False
        self._told: tuple[int, int, bool] | None = None
        self._reported: dict[str, Report] = {}
        self._reported_at = 0.0
        self._released: set[int] = set()

    def beat(self) -> None:
        self._renew()
        due = time.monotonic() - self._reported_at >= _REPORT_SECONDS
        for path, loss in list(self._watcher.losses.items()):
            try:
                if self._settle(loss):
                    loss.entry.remove()
                    del self._watcher.losses[path]
            except db.UNAVAILABLE:
                raise
            except Exception:
                if due:
                    log.exception("The loss of task %s could not be recorded; trying again.", loss.entry.task_id)
        if due:
            self._reported_at = time.monotonic()
            self._release_unstarted()
            self._exchange()

    def _renew(self) -> None:
        if not self._registered:
            leases.register_worker(self.worker_id, self._name, self._queues, self._types)
            self._registered, self._told = True, None
        capacity = self._capacity()
        if capacity == self._told and time.monotonic() - self.renewed_at < conf.settings().lease_seconds / 10:
            return
        if leases.renew_worker(self.worker_id, *capacity):
            self._told, self.renewed_at = capacity, time.monotonic()
        else:
            log.error(
                "This worker's lease ended, and its tasks were rescued. Killing their processes and starting anew."
            )
            self._watcher.kill_all()
            self.worker_id, self._registered = ids.nonce(), False

    def _settle(self, loss: Loss) -> bool:
        entry = loss.entry
        # In this order, a claim that was on its way when the process died is either shut out or seen.
        transitions.hand_back(entry.task_ids, entry.token)
        if loss.failure.cause != "crash":  # killed on purpose, so it is known whose fault that was
            mates = [task_id for task_id in entry.task_ids if task_id != entry.task_id]
            for task_id in backlog.held(mates, entry.state.claim, "running"):
                transitions.fail(task_id, entry.state.claim, _BYSTANDER, Retry(0, charged=False))
        transitions.interrupt(entry.task_ids, entry.state.claim, loss.failure, loss.may_rerun, entry.report())
        # The server may not yet have let go of the dead process's locks.
        return not backlog.held(entry.task_ids, entry.state.claim, "running")

    def _release_unstarted(self) -> None:
        """A `repeatable` bundle is claimed whole. The tasks behind a slow one must not wait for it."""
        overdue = self._watcher.overdue
        for entry in overdue:
            if entry.state.claim not in self._released and (unstarted := entry.task_ids[entry.state.position + 1 :]):
                transitions.unclaim(unstarted, entry.state.claim)
        self._released = {entry.state.claim for entry in overdue}

    def _exchange(self) -> None:
        busy = self._watcher.busy
        flagged = backlog.cancel_requested([entry.task_id for entry in busy]) if busy else set()
        self._watcher.cancelled = {(entry.state.claim, entry.task_id) for entry in busy if entry.task_id in flagged}
        reports = {entry.task_id: entry.report() for entry in busy}
        for entry in busy:
            if reports[entry.task_id] != self._reported.get(entry.task_id, Report()):
                claim = Claim(entry.state.claim, entry.token, entry.state.attempt, self.worker_id, self._name, 0)
                transitions.report(entry.task_id, claim, reports[entry.task_id])
        self._reported = reports

    def end(self) -> None:
        """Give up the lease. Whatever still runs under it is rescued at once."""
        self._watcher.look()
        for loss in self._watcher.losses.values():
            self._settle(loss)
        leases.end_worker(self.worker_id)
