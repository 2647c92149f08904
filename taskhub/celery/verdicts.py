"""What an attempt's exception means: how it is recorded, and whether the task runs again."""

from dataclasses import replace

from celery.exceptions import Reject, Retry, SoftTimeLimitExceeded

from taskhub import clock
from taskhub.celery import codecs
from taskhub.celery.policy import Policy
from taskhub.celery.types import TaskType
from taskhub.errors import PermanentError, TaskCancelled
from taskhub.store import records
from taskhub.store.records import Failure, NewTask


def retry(
    kind: TaskType, policy: Policy, retries: int, error: BaseException, resent: NewTask | None
) -> records.Retry | None:
    if resent:
        return records.Retry(max(0, ((resent.run_at or 0) - clock.now()) / clock.SECOND), replacement=resent)
    if isinstance(error, PermanentError | TaskCancelled):
        return None
    if isinstance(error, Reject):  # Celery requeues only a message that it has not acknowledged
        again = error.requeue and (kind.native or kind.task.acks_late)
        return records.Retry(policy.backoff.wait(0), charged=False) if again else None
    wanted = isinstance(error, Retry) or (
        policy.retries_any_error and not isinstance(error, tuple(getattr(kind.task, "dont_autoretry_for", ())))
    )
    if wanted and (policy.max_retries is None or retries < policy.max_retries):
        return records.Retry(policy.backoff.wait(retries))
    return None


def failure(kind: TaskType, policy: Policy, error: BaseException) -> Failure:
    if isinstance(error, Retry) and isinstance(error.exc, BaseException):
        error = error.exc
    if isinstance(error, TaskCancelled):
        return Failure.of(error, "cancelled")
    found = Failure.of(error, extra=codecs.pack_error(kind.task.app, error))
    if isinstance(error, SoftTimeLimitExceeded):
        return replace(found, cause="timeout", message=f"It ran past its time limit of {policy.soft_limit:g} s.")
    return found
