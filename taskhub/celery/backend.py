"""A Celery result backend that reads task rows, so that `AsyncResult` works with no other store."""

import time
from collections.abc import Callable
from typing import Any

from celery import states
from celery.backends.base import BaseBackend
from celery.exceptions import TaskRevokedError, TimeLimitExceeded, TimeoutError, WorkerLostError

from taskhub.celery import codecs
from taskhub.models import Attempt, Task
from taskhub.store import payloads

_STATES = {
    "scheduled": states.PENDING,
    "queued": states.PENDING,
    "running": states.STARTED,
    "retrying": states.RETRY,
    "succeeded": states.SUCCESS,
    "dead": states.FAILURE,
    "cancelled": states.REVOKED,
    "expired": states.REVOKED,
}


class RowBackend(BaseBackend):  # type: ignore[misc]
    def as_uri(self, include_password: bool = False) -> str:
        return "taskhub://"

    def store_result(self, task_id: str, result: Any, state: str, *args: Any, **kwargs: Any) -> Any:
        """Nothing to do: outcomes are recorded by their transitions."""
        return result

    def _forget(self, task_id: str) -> None:
        """Nothing to do: rows stay for their retention time."""

    def _get_task_meta_for(self, task_id: str) -> dict[str, Any]:
        task = Task.objects.filter(id=task_id).defer("payload", "body").first()
        if task is None:
            return {"status": states.PENDING, "result": None}
        meta = {"task_id": task.id, "status": _STATES[task.status], "result": None, "date_done": task.finished_at}
        meta |= {"name": task.type, "worker": task.worker, "retries": task.retries, "queue": task.queue}
        if task.status == "succeeded":
            meta["result"] = codecs.unpack_result(self.app, task.result, task.result_body)
        elif task.status in ("cancelled", "expired"):
            meta["result"] = TaskRevokedError(task.status)
        elif task.status in ("dead", "retrying"):
            meta["result"] = self._exception(payloads.load(task.error))
            attempts = Attempt.objects.filter(task_id=task.id, number=task.attempts)
            meta["traceback"] = attempts.values_list("traceback", flat=True).first()
        return meta

    def _exception(self, error: dict[str, Any]) -> Any:
        if "exception" in error:
            return self.exception_to_python(error["exception"])
        return {"timeout": TimeLimitExceeded, "crash": WorkerLostError}.get(error["cause"], Exception)(error["message"])

    def wait_for(
        self,
        task_id: str,
        timeout: float | None = None,
        interval: float = 0.5,
        no_ack: bool = True,
        on_interval: Callable[[], None] | None = None,
    ) -> Any:
        """Look often at first: most tasks are quick."""
        started = time.monotonic()
        while (meta := self.get_task_meta(task_id))["status"] not in states.READY_STATES:
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise TimeoutError("The operation timed out.")
            if on_interval:
                on_interval()
            time.sleep(min(interval, 0.005 + waited / 10))
        return meta
