"""Celery's own tracer for a type, so that signals, hooks and `self.request` work, with the attempt inside it."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from celery.app.trace import build_tracer
from celery.exceptions import Ignore

from taskhub import clock
from taskhub.celery import codecs, routing
from taskhub.celery.attempt import Attempt
from taskhub.celery.context import running
from taskhub.celery.types import TaskType
from taskhub.errors import PermanentError


class Tracer:
    def __init__(self, kind: TaskType, hostname: str, alone: bool) -> None:
        task = kind.task
        self._hostname = hostname
        self._trace = build_tracer(kind.name, task, task.app.loader, hostname, app=task.app)
        # Swapped in the closure, not on the task: a direct call of the task must stay a plain call.
        cells = dict(zip(self._trace.__code__.co_freevars, self._trace.__closure__, strict=True))
        self._function, cells["fun"].cell_contents = cells["fun"].cell_contents, self._run
        self._before_start, cells["task_before_start"].cell_contents = cells["task_before_start"].cell_contents, None
        if not alone:  # a bundle's successes share one log line, so no result needs putting into words
            cells["_does_info"].cell_contents = False
            quiet = {**self._trace.__globals__, "saferepr": lambda *_: ""}
            self._trace = FunctionType(self._trace.__code__, quiet, closure=self._trace.__closure__)
        sending = cells["_dispatch_callbacks_and_chain"]  # the attempt does it, in the transaction of its success
        self._send_next, sending.cell_contents = sending.cell_contents, lambda *_, **__: None
        if "replace" not in task.__dict__:
            task.replace = _replacing(kind, task.replace)
        if "retry" not in task.__dict__:
            task.retry = _following_policy(kind, task.retry)

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        attempt = running.get()
        assert attempt is not None

        def call() -> Any:
            if self._before_start:
                self._before_start(attempt.row.id, args, attempt.kwargs)
            return self._function(*args, **attempt.kwargs)

        return attempt.run(call)

    def __call__(self, attempt: Attempt) -> Any:
        """Run a claimed attempt, and return what Celery's tracer does."""
        try:
            args, attempt.kwargs, canvas = codecs.unpack_call(attempt.kind, attempt.row)
        except Exception as error:
            args, canvas, attempt.unreadable = (), {}, error
        attempt.send_next, attempt.chain = self._send_next, tuple(canvas.get("chain") or ())
        token = running.set(attempt)
        try:
            traced = self._trace(attempt.row.id, args, attempt.kwargs, self._request(attempt, canvas))
            if not attempt.settled:  # the tracer failed before it came to the function
                attempt.fail(traced.info.retval if traced.info else RuntimeError("The task was not run."), None)
            return traced
        finally:
            running.reset(token)

    def _request(self, attempt: Attempt, canvas: dict[str, Any]) -> dict[str, Any]:
        row, policy = attempt.row, attempt.policy
        priority = routing.celery_priority(attempt.kind.task.app, attempt.kind, row.priority)
        request = {
            "id": row.id,
            "task": row.type,
            "root_id": row.id,
            "correlation_id": row.id,
            "retries": row.retries,
            "hostname": self._hostname,
            "timelimit": [policy.hard_limit or None, policy.soft_limit or None],
            "delivery_info": {"exchange": "", "routing_key": row.queue, "priority": priority, "redelivered": False},
            "properties": policy.options.get("properties", {}),
            # Celery would otherwise put the arguments, secret ones included, in its log records.
            "argsrepr": "(...)",
            "kwargsrepr": "{...}",
            **canvas,
        }
        if row.expires_at:
            request["expires"] = clock.to_datetime(row.expires_at).isoformat()
        if "headers" in policy.options:
            request.update(policy.options["headers"])
        elif attempt.kind.native:
            request["headers"] = {}  # spares Celery a slow search for custom ones
        return request


def _replacing(kind: TaskType, replace: Callable[..., Any]) -> Callable[..., Any]:
    """`task.replace`, keeping what it sends for the transaction that ends the attempt."""

    def replace_durably(*args: Any, **options: Any) -> Any:
        attempt = running.get()
        if attempt is None or attempt.row.id != kind.task.request.id:
            return replace(*args, **options)
        batch = attempt.next_batch(foreseen=False)
        try:
            with batch.open():
                value = replace(*args, **options)
        except Ignore:
            attempt.replacement = batch if batch.tasks else None
            raise
        batch.store()  # an `on_replace` that lets the task go on
        return value

    return replace_durably


def _following_policy(kind: TaskType, retry: Callable[..., Any]) -> Callable[..., Any]:
    """`task.retry`, which autoretry calls too, honouring PermanentError, `backoff` and a submission's `maxRetries`."""
    task = kind.task
    has_own_wait = getattr(task, "retry_backoff", False) or "default_retry_delay" in type(task).__dict__

    def retry_by_policy(*args: Any, **options: Any) -> Any:
        attempt = running.get()
        if attempt is None or attempt.row.id != task.request.id:
            return retry(*args, **options)
        if isinstance(options.get("exc"), PermanentError):
            raise options["exc"]
        policy = attempt.policy
        chosen = options.get("eta") or options.get("countdown") is not None
        if ("backoff" in policy.options and getattr(task, "retry_backoff", False)) or (
            not chosen and ("backoff" in policy.options or (kind.native and not has_own_wait))
        ):
            options["countdown"] = policy.backoff.wait(attempt.row.retries)
        if "maxRetries" not in policy.options:
            return retry(*args, **options)
        try:
            return retry(*args, **{**options, "max_retries": policy.max_retries})
        finally:
            task.__dict__.pop("override_max_retries", None)  # Celery would apply it to the next task too

    return retry_by_policy
