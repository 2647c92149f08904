"""The tasks of one message, in a child: claim each, run it, and hand back what there is no time for."""

import time
from collections.abc import Callable
from typing import Any

from celery import Task, signals

from taskhub import clock
from taskhub.celery import board, connections
from taskhub.celery.attempt import Attempt
from taskhub.celery.policy import Policy
from taskhub.celery.tracer import Tracer
from taskhub.celery.types import TaskType
from taskhub.store import backlog, db, transitions
from taskhub.store.records import Claim, Sent, Success


class Bundle:
    def __init__(
        self,
        kind: TaskType,
        rows: list[Sent],
        claim: Claim,
        slot: board.Slot,
        policy_for: Callable[[str | None], Policy],
        together: bool,
    ) -> None:
        self._kind, self._rows, self._claim, self._slot, self._policy_for = kind, rows, claim, slot, policy_for
        self._unrecorded: list[Success] = []
        self._watched = any(row.watched for row in rows)
        alike = all(row.options == rows[0].options and row.expires_at is None and not row.attempts for row in rows)
        # Claimed and recorded all at once, which only a type that is harmless to repeat can afford.
        self._together = together and alike and "repeatable" in kind.advertised()
        self._started_at = clock.now()
        # Otherwise a success is recorded by the statement that claims the next task, if nothing runs in between.
        self._defers = len(rows) > 1 and not self._watched and (self._together or not _has_hooks(kind.task))

    def run(self, tracer: Tracer, budget: float) -> dict[str, Any]:
        """Returns what the tracer did, by the id of each task that started."""
        traced: dict[str, Any] = {}
        deadline, unstarted = time.monotonic() + budget, []
        for position, row in enumerate(self._rows):
            late = row.expires_at is not None and row.expires_at <= clock.now()
            if late and db.persistently(transitions.expire, [row.id]):
                continue
            policy = self._policy_for(row.options)
            if (row.attempts + 1, policy.reruns) != (self._claim.attempt, self._claim.reruns):
                self._record()
                self._claim = self._claim._replace(attempt=row.attempts + 1, reruns=policy.reruns)
            whole = row if row.payload else db.persistently(backlog.with_arguments, row)
            attempt = Attempt(self._kind, whole, self._claim, policy, self._slot, position)
            if (traced and time.monotonic() > deadline) or not self._take(attempt, first=not traced):
                unstarted = [row.id for row in self._rows[position:]]
                break
            attempt.successes = self._unrecorded if self._defers else None
            traced[row.id] = tracer(attempt)
            if self._unrecorded and not transitions.is_plain(self._unrecorded[-1]):
                self._record()
        self._record()
        if unstarted and self._together:
            db.persistently(transitions.unclaim, unstarted, self._claim.id)
        if unstarted:
            db.persistently(transitions.hand_back, unstarted, self._claim.token)
        return traced

    def _take(self, attempt: Attempt, first: bool) -> bool:
        if self._together and not first:
            return True
        attempt.post(board.SAVING)
        task_id = attempt.row.id
        if self._unrecorded:
            connections.after_task()
            matched = db.persistently(transitions.succeed_and_claim, self._unrecorded.pop(), task_id, self._claim)
            return matched == 2 or bool(db.persistently(backlog.held, [task_id], self._claim.id, "running"))
        self._record()
        wanted = [row.id for row in self._rows] if self._together else [task_id]
        return db.persistently(transitions.claim, wanted, self._claim) == len(wanted)

    def _record(self) -> None:
        if self._unrecorded:
            self._slot.post(board.State(board.SAVING, self._claim.id, self._claim.attempt))
            connections.after_task()
            if self._together and len(self._unrecorded) > 1:
                ending = (self._unrecorded, self._claim, self._rows, self._started_at)
                db.persistently(transitions.succeed_together, *ending)
            else:
                (success,) = self._unrecorded
                db.persistently(transitions.succeed, success, self._claim)
            self._unrecorded.clear()


def _has_hooks(task: Task) -> bool:
    """Whether any of the user's code runs after the task's function has returned."""
    overridden = any(getattr(type(task), hook) is not getattr(Task, hook) for hook in ("on_success", "after_return"))
    return overridden or bool(signals.task_success.receivers or signals.task_postrun.receivers)
