"""`taskhub.install(app)`. A host calls it before Django is set up, so everything heavy is imported on first use."""

from typing import Any

from celery import Celery, Task, bootsteps

from taskhub.celery import types
from taskhub.celery.decorator import delay_many

BACKEND = "taskhub.celery.backend:RowBackend"


class Run(Task):  # type: ignore[misc]
    """The one task that travels through the broker: `taskhub.run(ids, token)`."""

    name = types.RUN
    Request = "taskhub.celery.request:Request"
    acks_late = True
    ignore_result = True
    rate_limit = time_limit = soft_time_limit = 0  # the host's defaults are for the tasks inside

    @property
    def __trace__(self) -> Any:
        from taskhub.celery import runner

        return runner.of(self.app)

    @__trace__.setter
    def __trace__(self, _celerys: Any) -> None:
        pass


class _Steps(bootsteps.Step):  # type: ignore[misc]
    """Brings in the real steps, by name, once a worker starts."""

    requires = ("taskhub.celery.worker:Supervision",)


def install(app: Celery) -> None:
    """Make every task that `app` sends a row in the database, and its workers run those rows."""
    if app in types.apps:
        return
    types.apps.append(app)
    send_task, get_backend = app.send_task, app._get_backend

    def send_to_database(name: str, *args: Any, **options: Any) -> Any:
        from taskhub.celery import sender

        return sender.send(app, send_task, name, *args, **options)

    def backend() -> Any:
        if not (app.backend_cls or app.conf.result_backend):
            app.backend_cls = BACKEND
        return get_backend()

    app.send_task, app._get_backend = send_to_database, backend
    app.steps["worker"].add(_Steps)
    app.on_after_finalize.connect(_register, weak=False)
    if app.finalized:
        _register(app)
    Task.delay_many = delay_many


def _register(sender: Celery, **_: Any) -> None:
    if sender in types.apps and types.RUN not in sender._tasks:
        task = sender._tasks[types.RUN] = type("Run", (Run,), {})()  # binding to an app changes the class
        task.bind(sender)
