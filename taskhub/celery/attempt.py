"""One attempt, in the process that runs it: call the task's function, and turn each outcome into a transition."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

from celery.exceptions import Ignore, Reject, Retry, SoftTimeLimitExceeded
from django.db import IntegrityError

from taskhub import conf
from taskhub.celery import board, codecs, connections, endings, verdicts
from taskhub.celery.aftermath import Origin
from taskhub.celery.batches import Batch
from taskhub.celery.canvas import Workflow
from taskhub.celery.policy import Policy
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput, PermanentError, TaskCancelled
from taskhub.store import backlog, db, ids, payloads, records, transitions
from taskhub.store.records import Claim, NewTask, Report, Sent, Success

log = logging.getLogger(__name__)

_PROGRESS_BYTES = 16 * 1024


class _Superseded(Exception):
    """The claim no longer holds: the task was rescued from this worker."""


class _Unusable(Exception):
    """The arguments cannot be read, or the outcome cannot be stored. Another attempt would end the same way."""


class Attempt:
    send_next: Callable[..., None]  # Celery's own sending of links and the next step
    chain: tuple[Any, ...] = ()  # the steps after it, as they were when it started

    def __init__(
        self, kind: TaskType, row: Sent, claim: Claim, policy: Policy, slot: board.Slot, position: int
    ) -> None:
        self.kind, self.row, self.claim, self.policy, self.slot = kind, row, claim, policy, slot
        self.kwargs: dict[str, Any] = {}
        self.unreadable: Exception | None = None
        self.successes: list[Success] | None = None  # where to leave a success that is recorded with its bundle
        self.interruptible = False
        self.settled = False
        self.traces_failure = False  # the task dies in this process, where Celery's tracer runs its hooks
        self.standby: str | None = None  # the task that runs the errbacks if this process cannot
        self.joining: list[str] = []
        self.replacement: Batch | None = None
        self._position = position
        self._deferred = False
        self._started_at = time.monotonic()
        self._resent: NewTask | None = None
        self._progress: str | None = None
        self._log: list[str] = []
        self._log_bytes = 0

    def post(self, phase: int) -> None:
        claim, policy = self.claim, self.policy
        limits = (self._started_at, policy.soft_limit, policy.hard_limit, policy.retries_timeouts)
        self.slot.post(board.State(phase, claim.id, claim.attempt, self._position, *limits))

    def run(self, function: Callable[[], Any]) -> Any:
        """Stands in for the task's function inside Celery's tracer, so the outcome is stored before any hook runs."""
        self._started_at = time.monotonic()
        try:
            if self.unreadable:
                raise _Unusable("The arguments cannot be read.") from self.unreadable
            if self.kind.declared.atomic:
                with db.atomic():
                    value = self._call(function)
                    self._succeed(value)
            else:
                value = self._call(function)
                self._succeed(value)
        except BaseException as error:
            self.post(board.SAVING)
            value = self._settle(error)
        finally:
            if not self._deferred:  # else the bundle posts next, at once
                self.post(board.IN_HOOKS)
        self.settled = True
        if self.replacement:
            raise Ignore("Replaced by new task")
        return value

    def _call(self, function: Callable[[], Any]) -> Any:
        try:
            self.interruptible = True
            self.post(board.WORKING)
            value = function()
        except Ignore:
            if not self.replacement:
                raise
            value = None
        finally:
            self.interruptible = False
        if self._resent:  # `retry(throw=False)`
            raise value if isinstance(value, Retry) else Retry()
        return value

    def interrupt(self) -> None:
        """Handle the worker's signal. It may have been meant for the task before this one, so check why it came."""
        if self.interruptible:
            if self.slot.cancelled(self.row.id):
                raise TaskCancelled("The task was cancelled.")
            if 0 < self.policy.soft_limit <= time.monotonic() - self._started_at:
                raise SoftTimeLimitExceeded(self.policy.soft_limit)

    def report(self) -> Report:
        return Report(self._progress, "".join(self._log))

    def workflow(self) -> Workflow:
        return Workflow(
            self.kind.task.app, Origin(self.row.tenant, self.row.queue, self.policy.options.get("workflow"))
        )

    def next_batch(self, foreseen: bool) -> Batch:
        """A batch for what comes after this task in its workflow."""
        batch = Batch(self.policy.options.get("workflow") or ids.task_id(), self.row.id, foreseen)
        batch.joining, self.joining = self.joining, []
        return batch

    def _succeed(self, value: Any, ignored: bool = False) -> None:
        if self.replacement:
            return self._save(endings.replace, self, self.replacement)
        request = self.kind.task.request
        success = Success(self.row.id, *self._pack(value), self.report())
        if ignored or self.chain or request.chain or request.callbacks or request.chord or request.children:
            try:
                sequel = endings.Sequel(self, request, value, ignored)
            except db.UNAVAILABLE:
                raise
            except Exception as error:
                raise _Unusable("The next step cannot be sent.") from error
            return self._save(sequel.save, success)
        if self.successes is None or self.kind.declared.atomic:
            return self._save(transitions.succeed, success, self.claim, self.row.watched)
        self._deferred = True
        return self.successes.append(success)

    def _save(self, ending: Callable[..., int], *arguments: Any) -> None:
        if self.kind.declared.atomic and db.connection().in_atomic_block:
            saved = ending(*arguments)
        else:
            self.post(board.SAVING)
            connections.after_task()
            try:
                saved = db.persistently(ending, *arguments)
            except IntegrityError:  # another worker has just stored a step with the same id, which is seen this time
                saved = db.persistently(ending, *arguments)
        if not saved:
            raise _Superseded

    def _pack(self, value: Any) -> tuple[str, bytes | None]:
        task = self.kind.task
        if value is None or self.policy.options.get("headers", {}).get("ignore_result", task.ignore_result):
            return "null", None
        try:
            return codecs.pack_result(self.kind, value, task.app.conf.result_serializer)
        except Exception as error:
            raise _Unusable("The result cannot be stored.") from error

    def _settle(self, error: BaseException) -> Any:
        """Record an exception, then raise what Celery's tracer should see."""
        connections.after_task()
        self.replacement = None
        if isinstance(error, Ignore):
            try:
                self._succeed(None, ignored=True)
            except _Superseded:
                self._give_up()
            self.settled = True
            raise error
        retry = status = None
        if isinstance(error, _Unusable):
            error = self._explained(error)
        elif not isinstance(error, _Superseded):
            retry = verdicts.retry(self.kind, self.policy, self.row.retries, error, self._resent)
        if not isinstance(error, _Superseded):
            self.traces_failure = retry is None and not isinstance(error, Retry | Reject)
            status = self.fail(error, retry)
        self.settled, self.traces_failure = True, self.traces_failure and status == "dead"
        if status is None:
            # An error during or after the commit leaves the success in place.
            if not db.persistently(backlog.held, [self.row.id], self.claim.id, "succeeded"):
                self._give_up()
            if not isinstance(error, _Superseded):
                log.error("The task had committed when this was raised.", exc_info=error)
            return None
        if status == "cancelled":
            raise Ignore("cancelled")
        if retry and not isinstance(error, Retry | Reject):
            raise Retry(exc=error if isinstance(error, Exception) else None, when=round(retry.wait, 3)) from error
        if not isinstance(error, Exception):
            raise RuntimeError(f"The task raised {error!r}.") from error
        raise error

    def _explained(self, error: _Unusable) -> BaseException:
        """A host's task fails with the error that Celery gives it."""
        cause = error.__cause__ or error
        if not self.kind.native and not isinstance(cause, InvalidInput):
            return cause
        explained = PermanentError(f"{error} {str(cause).removeprefix('result: ')}")
        explained.__cause__ = cause
        return explained.with_traceback(error.__traceback__)

    def _give_up(self) -> NoReturn:
        self.settled = True
        log.warning("The task was rescued from this worker meanwhile, so this attempt's outcome is dropped.")
        raise Ignore("superseded")

    def fail(self, error: BaseException, retry: records.Retry | None) -> str | None:
        failure = verdicts.failure(self.kind, self.policy, error)
        status, self.standby = db.persistently(endings.fail, self, failure, retry)
        return status

    def retried_by(self, task_id: str, task_type: str) -> bool:
        return (task_id, task_type) == (self.row.id, self.row.type) and not self.settled

    def resend(self, task: NewTask, same_arguments: bool) -> None:
        """The task sent itself again, which is how Celery retries. It is recorded when the function ends."""
        row = self.row
        if same_arguments:
            task = replace(task, codec=row.codec, positional=row.positional, payload=row.payload, body=row.body)
        self._resent = replace(task, options={**task.options, **self.policy.options, **_headers_of(task)})

    def set_progress(self, progress: dict[str, Any]) -> None:
        self._progress = payloads.encode(progress, "progress", _PROGRESS_BYTES, str)
        self.slot.set_progress(self._position, self._progress)

    def show_state(self, state: str, meta: Any) -> None:
        """Celery's `update_state`, as progress."""
        given = meta if isinstance(meta, dict) else {}
        done, total = (
            n if isinstance(n, int | float) else None
            for n in (given.get("done", given.get("current")), given.get("total"))
        )
        with suppress(InvalidInput):  # AsyncResult has it whole
            self.set_progress({"done": done, "total": total, "message": state, "meta": meta})

    def add_log(self, line: str) -> None:
        limit = conf.settings().max_log_bytes
        if self._log_bytes < limit:
            data = payloads.storable(line, 2 * limit).encode()[: limit - self._log_bytes]
            self._log_bytes += len(data)
            line = data.decode(errors="ignore")
            if self._log_bytes >= limit:
                line += f"\n[The log is cut here, at {limit:,} bytes.]\n"
            self._log.append(line)
            self.slot.add_log(self._position, line)


def _headers_of(task: NewTask) -> dict[str, Any]:
    return {"headers": task.options["headers"]} if "headers" in task.options else {}
