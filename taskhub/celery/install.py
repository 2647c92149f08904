"""`taskhub.install(app)`. A host calls it before Django is set up, so everything heavy is imported on first use."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from celery import Celery, Task, bootsteps, canvas

from taskhub.broker import RUN
from taskhub.celery import types
from taskhub.celery.decorator import delay_many

SETTLE = "taskhub.settle"


class Run(Task):  # type: ignore[misc]
    """The one task that travels through the broker: `taskhub.run(ids, token)`."""

    name = RUN
    Request = "taskhub.celery.request:Request"
    acks_late = True
    ignore_result = True
    rate_limit = time_limit = soft_time_limit = 0  # the host's defaults are for the tasks inside

    def start_strategy(self, app: Celery, consumer: Any, **options: Any) -> Any:
        """Without the log line for each message received, which says nothing of whether a task will start."""
        return super().start_strategy(app, consumer, info=lambda *_, **__: None, **options)

    @property
    def __trace__(self) -> Any:
        from taskhub.celery import runner

        return runner.of(self.app)

    @__trace__.setter
    def __trace__(self, _celerys: Any) -> None:
        pass


class Settle(Task):  # type: ignore[misc]
    """Runs the errbacks and hooks of a task that was killed, cancelled or expired, and settles its workflow."""

    name = SETTLE
    taskhub = types.Declared()
    ignore_result = True
    rate_limit = 0

    def run(self, ended: str) -> None:
        from taskhub.celery import settling

        settling.settle(self.app, ended)


class _Steps(bootsteps.Step):  # type: ignore[misc]
    """Brings in the real steps, by name, once a worker starts."""

    requires = ("taskhub.celery.worker:Supervision", "taskhub.celery.guest:Manners")


def install(app: Celery) -> None:
    """Make every task that `app` sends a row in the database, and its workers run those rows."""
    if app in types.apps:
        return
    types.apps.append(app)
    send_task = app.send_task

    def send_to_database(name: str, args: Any = None, kwargs: Any = None, *more: Any, **options: Any) -> Any:
        from taskhub.celery import sender

        if more:
            options.update(zip(("countdown", "eta", "task_id")[: len(more)], more, strict=True))
        return sender.send(app, send_task, name, args, kwargs, options)

    def backend() -> Any:
        from taskhub.celery.backend import RowBackend

        return RowBackend(app)

    app.send_task, app._get_backend, app.control_cls = send_to_database, backend, "taskhub.celery.control:Control"
    app._backend_cache = app._local.backend = None
    app.__dict__.pop("control", None)
    app.steps["worker"].add(_Steps)
    app.on_after_finalize.connect(_register, weak=False)
    if app.finalized:
        _register(app)
    if not hasattr(Task, "delay_many"):
        Task.delay_many = delay_many
        canvas.group.apply_async = _stored_together(canvas.group.apply_async)
        canvas.chord.run = _stored_together(canvas.chord.run)


def keeps_results(app: Celery) -> bool:
    """Whether the host has a result backend that anyone else could read. Replies over `rpc://` go to the sender."""
    own = app.backend_cls or app.conf.result_backend
    return bool(own) and not str(own).startswith(("rpc", "disabled"))


def _stored_together(send: Callable[..., Any]) -> Callable[..., Any]:
    """Celery sends the members of a group one by one, and has no hook around them all."""

    @wraps(send)
    def send_together(signature: Any, *args: Any, **options: Any) -> Any:
        app = signature.app
        if app not in types.apps or app.conf.task_always_eager:
            return send(signature, *args, **options)
        from taskhub.celery import batches

        with batches.together():
            return send(signature, *args, **options)

    return send_together


def _register(sender: Celery, **_: Any) -> None:
    for base in (Run, Settle) if sender in types.apps and RUN not in sender._tasks else ():
        task = sender._tasks[base.name] = type(base.__name__, (base,), {})()  # binding to an app changes the class
        task.bind(sender)
