"""A `taskhub.run` message in the worker's main process. Rows decide everything, so a message is always just acked."""

import logging
import signal
from typing import Any

from celery.worker import request, state

from taskhub.celery.runner import Unsuccessful

log = logging.getLogger(__name__)


class Request(request.Request):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request_dict["taskhub_host"] = tuple(self.app.taskhub_supervision.host())

    def on_accepted(self, pid: int, time_accepted: float) -> None:
        super().on_accepted(pid, time_accepted)
        if self.kwargs.get("brief"):  # the next message then comes while this one runs
            self.acknowledge()

    def revoked(self) -> bool:
        return False

    def on_failure(self, exc_info: Any, send_failed_event: bool = True, return_ok: bool = False) -> None:
        state.task_ready(self)
        self.acknowledge()
        if not isinstance(exc_info, Unsuccessful):
            log.error("The message for %s[%s] ended abruptly: %s", self.name, self.id, exc_info.traceback.strip())
            exc_info = Unsuccessful("task-failed", repr(exc_info.exception), exc_info.traceback)
        self.send_event(exc_info.event, exception=exc_info.exception, traceback=exc_info.traceback)

    def cancel(self, pool: Any, signal_: Any = None, emit_retry: bool = True) -> None:
        """Celery's cold shutdown. A busy child ignores SIGTERM."""
        if self.time_start:
            pool.terminate_job(self.worker_pid, signal.SIGKILL)
