"""The rules for one task's attempts: its submission first, then its type, then the worker and the settings."""

from typing import Any, NamedTuple

from taskhub import conf
from taskhub.backoff import Backoff
from taskhub.celery.types import TaskType
from taskhub.store import payloads

_DEFAULT_BACKOFF = Backoff()


class Policy(NamedTuple):
    options: dict[str, Any]
    max_retries: int | None
    retries_any_error: bool
    retries_timeouts: bool
    reruns: int
    soft_limit: float
    hard_limit: float

    @property
    def backoff(self) -> Backoff:
        return Backoff(**self.options["backoff"]) if "backoff" in self.options else _DEFAULT_BACKOFF


def decide(kind: TaskType, stored_options: str | None, worker_soft: float | None, worker_hard: float | None) -> Policy:
    task, settings, options = kind.task, conf.settings(), payloads.load(stored_options) or {}
    max_retries = options.get("maxRetries", kind.max_retries)
    asked = kind.native or "maxRetries" in options
    may_rerun = asked or task.acks_late or task.retry_on_worker_lost
    soft = options.get("softTimeLimit") or task.soft_time_limit or worker_soft or 0
    hard = options.get("timeLimit") or task.time_limit or worker_hard or 0
    if kind.native and not hard:
        soft = soft or settings.timeout_seconds
        hard = soft + settings.kill_grace_seconds
    return Policy(
        options=options,
        max_retries=max_retries,
        retries_any_error=asked and not kind.chooses_retries,
        retries_timeouts=asked,
        # Even a task that may retry for ever must not kill processes for ever.
        reruns=(settings.max_retries_allowed if max_retries is None else max_retries) if may_rerun else 0,
        soft_limit=soft,
        hard_limit=hard,
    )
