"""What a host's plain `celery worker` needs: warnings, log lines that name their task, and Flower's revoke."""

import logging
import threading
from typing import Any

from celery import bootsteps
from celery.app.defaults import DEFAULT_PROCESS_LOG_FMT, DEFAULT_TASK_LOG_FMT
from celery.concurrency import prefork
from celery.utils.functional import maybe_list
from celery.utils.log import ColorFormatter
from celery.worker import state
from celery.worker.control import control_command

from taskhub import conf
from taskhub.celery import control, types
from taskhub.celery.forksafe import DatabaseGuard
from taskhub.celery.logs import TaskFilter
from taskhub.celery.worker import Supervision
from taskhub.store import db, leases

log = logging.getLogger(__name__)

_LOOK_SECONDS = 60
_DEFAULT_FORMATS = (DEFAULT_PROCESS_LOG_FMT, DEFAULT_TASK_LOG_FMT)


class Manners(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = (Supervision,)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        settings = worker.app.conf
        if not {"json", "application/json"} & set(settings.accept_content):  # which taskhub's own messages are in
            settings.accept_content = [*settings.accept_content, "json"]
        self._stopping = threading.Event()
        for logger in (logging.root, logging.getLogger("celery.task")):
            _name_tasks(logger)

    def start(self, worker: Any) -> None:
        if not issubclass(worker.pool_cls, prefork.TaskPool):
            kinds = types.of_app(worker.app).values()
            limited = sorted(kind.name for kind in kinds if kind.task.time_limit or kind.task.soft_time_limit)
            log.warning(
                "This pool cannot stop a running task, so time limits%s are not enforced, and a cancelled task must "
                "look at taskhub.current().cancelled itself. The prefork pool does both.",
                f" (those of {', '.join(limited[:10])} among them)" if limited else "",
            )
        threading.Thread(target=self._watch_dispatcher, args=(DatabaseGuard(),), daemon=True).start()

    def stop(self, worker: Any) -> None:
        self._stopping.set()

    terminate = stop

    def _watch_dispatcher(self, database: DatabaseGuard) -> None:
        pause = 2 * conf.settings().leader_lease_seconds  # it may be starting, too
        while not self._stopping.wait(pause) and state.should_stop is None:
            database.run(_look_for_dispatcher)
            pause = _LOOK_SECONDS


@control_command(variadic="task_id", signature="[id ...]")  # type: ignore[untyped-decorator]
def revoke(_worker: Any, task_id: Any, terminate: bool = False, **_: Any) -> dict[str, str]:
    """Cancel tasks by id. The broadcast comes from `celery control`, or a client without taskhub such as Flower."""
    task_ids = [str(each) for each in maybe_list(task_id) or ()]
    try:
        control.revoke(task_ids, terminate)
    finally:
        db.reconnect()  # this is the thread that forks
    return {"ok": f"tasks {task_ids} revoked"}


@control_command(variadic="task_id", args=[("signal", str)], signature="<signal> [id ...]")  # type: ignore[untyped-decorator]
def terminate(worker: Any, signal: str, task_id: Any, **_: Any) -> Any:
    """Cancel tasks by id, running ones too."""
    return revoke(worker, task_id, terminate=True)


def _look_for_dispatcher() -> None:
    if leases.live_leader() is None:
        log.warning("No dispatcher is running, so no task will reach this worker. Run `manage.py taskhub dispatcher`.")
    db.reconnect()


def _name_tasks(logger: logging.Logger) -> None:
    """End lines in Celery's default formats with the task, attempt and worker. A host's own format is left alone."""
    for handler in logger.handlers:
        formatter = handler.formatter
        if isinstance(formatter, ColorFormatter) and formatter._fmt in _DEFAULT_FORMATS:
            handler.addFilter(TaskFilter())
            handler.setFormatter(type(formatter)(f"{formatter._fmt}%(taskhub_text)s", use_color=formatter.use_color))
