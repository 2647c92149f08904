"""One attempt, in the process that runs it: call the task's function, and turn each outcome into a transition."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from celery.exceptions import Ignore, Reject, Retry, SoftTimeLimitExceeded
from celery.result import ResultBase

from taskhub import clock, conf
from taskhub.celery import board, codecs, connections
from taskhub.celery.policy import Policy
from taskhub.celery.types import TaskType
from taskhub.errors import PermanentError, TaskCancelled
from taskhub.store import backlog, db, payloads, records, transitions
from taskhub.store.records import Claim, Failure, NewTask, Report, Sent, Success

log = logging.getLogger(__name__)

_PROGRESS_BYTES = 16 * 1024


class _Superseded(Exception):
    """The claim no longer holds: the task was rescued from this worker."""


class _Unusable(PermanentError):
    """The arguments cannot be read, or the result cannot be stored. Another attempt would end the same way."""


class Attempt:
    def __init__(
        self, kind: TaskType, row: Sent, claim: Claim, policy: Policy, slot: board.Slot, position: int
    ) -> None:
        self.kind, self.row, self.claim, self.policy, self.slot = kind, row, claim, policy, slot
        self.kwargs: dict[str, Any] = {}
        self.unreadable: Exception | None = None
        self.successes: list[Success] | None = None  # where to leave a success that is recorded with its bundle
        self.interruptible = False
        self.settled = False
        self._position = position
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
                raise _Unusable(f"The arguments cannot be read: {self.unreadable}") from self.unreadable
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
            self.post(board.IN_HOOKS)
        self.settled = True
        return value

    def _call(self, function: Callable[[], Any]) -> Any:
        try:
            self.interruptible = True
            self.post(board.WORKING)
            value = function()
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

    def _succeed(self, value: Any) -> None:
        success = Success(self.row.id, *self._pack(value), Report(self._progress, "".join(self._log)))
        if self.kind.declared.atomic and db.connection().in_atomic_block:
            saved = transitions.succeed([success], self.claim, self.row.watched)
        elif self.successes is not None:
            self.successes.append(success)
            return
        else:
            self.post(board.SAVING)
            connections.after_task()
            saved = db.persistently(transitions.succeed, [success], self.claim, self.row.watched)
        if not saved:
            raise _Superseded

    def _pack(self, value: Any) -> tuple[str, bytes | None]:
        task = self.kind.task
        if value is None or self.policy.options.get("headers", {}).get("ignore_result", task.ignore_result):
            return "null", None
        try:
            storable = value.as_tuple() if isinstance(value, ResultBase) else value
            return codecs.pack_result(self.kind, storable, task.app.conf.result_serializer)
        except Exception as error:
            raise _Unusable(f"The result cannot be stored. {str(error).removeprefix('result: ')}") from error

    def _settle(self, error: BaseException) -> Any:
        """Record an exception, then raise what Celery's tracer should see."""
        connections.after_task()
        if isinstance(error, Ignore):
            try:
                self._succeed(None)
            except _Superseded:
                self._give_up()
            self.settled = True
            raise error
        if isinstance(error, _Unusable):
            error = PermanentError(str(error)).with_traceback(error.__traceback__)
        status = None if isinstance(error, _Superseded) else self.fail(error, retry := self._retry(error))
        self.settled = True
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

    def _give_up(self) -> NoReturn:
        self.settled = True
        log.warning("The task was rescued from this worker meanwhile, so this attempt's outcome is dropped.")
        raise Ignore("superseded")

    def fail(self, error: BaseException, retry: records.Retry | None) -> str | None:
        report = Report(self._progress, "".join(self._log))
        return db.persistently(transitions.fail, self.row.id, self.claim.id, self._failure(error), retry, report)

    def _retry(self, error: BaseException) -> records.Retry | None:
        if self._resent:
            wait = max(0, ((self._resent.run_at or 0) - clock.now()) / clock.SECOND)
            return records.Retry(wait, replacement=self._resent)
        if isinstance(error, PermanentError | TaskCancelled):
            return None
        policy, retries = self.policy, self.row.retries
        if isinstance(error, Reject):
            return records.Retry(policy.backoff.wait(0), charged=False) if error.requeue else None
        wanted = isinstance(error, Retry) or (
            policy.retries_any_error and not isinstance(error, tuple(getattr(self.kind.task, "dont_autoretry_for", ())))
        )
        if wanted and (policy.max_retries is None or retries < policy.max_retries):
            return records.Retry(policy.backoff.wait(retries))
        return None

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, Retry) and isinstance(error.exc, BaseException):
            error = error.exc
        if isinstance(error, TaskCancelled):
            return Failure.of(error, "cancelled")
        failure = Failure.of(error, extra=self._portable(error))
        if isinstance(error, SoftTimeLimitExceeded):
            return replace(
                failure, cause="timeout", message=f"It ran past its time limit of {self.policy.soft_limit:g} s."
            )
        return failure

    def _portable(self, error: BaseException) -> dict[str, Any]:
        """The exception in the form from which `AsyncResult.get` raises it again."""
        try:
            arguments = payloads.load(payloads.encode(error.args, "error", 8000))
        except Exception:
            arguments = [Failure.of(error).message]
        kind = type(error)
        return {"exception": {"exc_type": kind.__qualname__, "exc_module": kind.__module__, "exc_message": arguments}}

    def resend(self, task: NewTask, same_arguments: bool) -> None:
        """The task sent itself again, which is how Celery retries. It is recorded when the function ends."""
        row = self.row
        if same_arguments:
            task = replace(task, codec=row.codec, positional=row.positional, payload=row.payload, body=row.body)
        self._resent = replace(task, options={**task.options, **self.policy.options, **_headers_of(task)})

    def set_progress(self, progress: dict[str, Any]) -> None:
        self._progress = payloads.encode(progress, "progress", _PROGRESS_BYTES, str)
        self.slot.set_progress(self._position, self._progress)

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
