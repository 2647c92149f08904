"""Sending: Celery builds its message as always, and a stand-in producer turns it into a row."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from typing import Any

from celery import Celery, Task, signals

from taskhub import clock
from taskhub.celery import codecs, types
from taskhub.celery.arguments import named
from taskhub.celery.context import running
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput
from taskhub.models import DEFAULT_TENANT
from taskhub.store import ids, tenants, transitions
from taskhub.store.records import DEFAULT_PRIORITY, TOP_PRIORITY, NewTask, check_queue

# Headers that the row's own columns tell, or that would repeat the payload.
_NOT_STORED = frozenset(
    ("lang", "task", "id", "eta", "expires", "retries", "timelimit", "origin", "argsrepr", "kwargsrepr")
)

_batch: ContextVar[list[NewTask] | None] = ContextVar("taskhub_batch", default=None)


def send(
    app: Celery, send_task: Callable[..., Any], name: str, args: Any = None, kwargs: Any = None, **options: Any
) -> Any:
    task = options.get("task_type") or app._tasks.get(name)
    kind = types.of(task) if task else None
    if kind and kind.native:
        _apply_declared(kind, args or (), kwargs or {}, options)
    options["task_id"] = options.get("task_id") or ids.task_id()
    producer = _RowProducer(kind, options.pop("tenant", None), options.pop("idempotency_key", None))
    options.update(producer=producer, connection=None, retry=False)
    result = send_task(name, args, kwargs, **options)
    if producer.first_id:
        result.id = producer.first_id
    return result


def _apply_declared(kind: TaskType, args: Any, kwargs: Any, options: dict[str, Any]) -> None:
    if options.get("queue") is None:
        options["queue"] = kind.queue_for(named(kind.arguments.positional, args, kwargs))
    if options.get("priority") is None:
        options["priority"] = kind.declared.priority
    elif options["priority"] not in range(TOP_PRIORITY + 1):
        raise InvalidInput.of("priority", f"It must be a whole number from 0 to {TOP_PRIORITY}.")


class _RowProducer:
    def __init__(self, kind: TaskType | None, tenant: str | None, idempotency_key: str | None) -> None:
        self.kind, self.tenant, self.idempotency_key = kind, tenant, idempotency_key
        self.connection = self
        self.first_id: str | None = None

    def _reraise_as_library_errors(self) -> AbstractContextManager[None]:
        return nullcontext()

    def publish(self, body: Any, headers: dict[str, Any], **properties: Any) -> None:
        if "task" not in headers:  # the `task-sent` event
            return
        attempt = running.get()
        if attempt and attempt.row.id == headers["id"]:
            args, kwargs, _ = body
            # Arguments that came as JSON were converted to their annotated types, and may not convert back.
            same = not attempt.row.codec and not args and kwargs == attempt.kwargs
            attempt.resend(self._task(None if same else body, headers, properties), same)
        elif (batch := _batch.get()) is not None:
            batch.append(self._task(body, headers, properties))
        elif (submitted := transitions.submit([self._task(body, headers, properties)])[0]).deduplicated:
            self.first_id = submitted.id

    def _task(self, body: Any, headers: dict[str, Any], properties: dict[str, Any]) -> NewTask:
        kind, parent, priority = self.kind, running.get(), properties.get("priority")
        args, kwargs, canvas = body or ((), {}, {})
        payload, packed = codecs.pack_call(kind, args, kwargs, canvas, properties["serializer"])
        declared = properties["declare"]
        inherited = parent.row.tenant if parent else DEFAULT_TENANT
        return NewTask(
            id=headers["id"],
            type=headers["task"],
            payload=payload,
            queue=check_queue(declared[0].name if declared else properties["routing_key"]),
            tenant=inherited if self.tenant is None else tenants.existing_name(self.tenant),
            priority=DEFAULT_PRIORITY if priority is None else max(0, min(priority, TOP_PRIORITY)),
            max_retries=kind.max_retries if kind else None,
            run_at=_micros(headers["eta"]),
            expires_at=_micros(headers["expires"]),
            idempotency_key=self.idempotency_key,
            actor=f"task:{parent.row.id}"[:255] if parent else "",
            codec=properties["serializer"],
            positional=len(args),
            body=packed,
            options={**(kind.options if kind else {}), **_options(headers)},
        )


def _micros(moment: str | None) -> int | None:
    return clock.to_micros(datetime.fromisoformat(moment)) if moment else None


def _options(headers: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in headers.items() if name not in _NOT_STORED and _says_something(name, value)}
    if kept.get("root_id") == headers["id"]:
        del kept["root_id"]
    hard, soft = headers["timelimit"]
    return {name: value for name, value in (("headers", kept), ("timeLimit", hard), ("softTimeLimit", soft)) if value}


def _says_something(name: str, value: Any) -> bool:
    return bool(value) if name in ("ignore_result", "replaced_task_nesting", "stamps") else value is not None


def send_many(task: Task, calls: Iterable[Any], options: dict[str, Any]) -> list[Any]:
    for name in options.keys() & {"task_id", "idempotency_key"}:
        raise TypeError(f"delay_many cannot give every task the same {name}. Use apply_async.")
    pairs = [_arguments(call) for call in calls]
    alike = _sends_alike(task, options)
    batch: list[NewTask] = []
    token = _batch.set(batch)
    try:
        results = [task.apply_async(args, kwargs, **options) for args, kwargs in (pairs[:1] if alike else pairs)]
    finally:
        _batch.reset(token)
    if alike and batch:  # only the id and the arguments differ from the first, so Celery need not build each message
        first, kind, backend = batch[0], types.of(task), task.backend
        for args, kwargs in pairs[1:]:
            if task.typing:
                task.__header__(*args, **kwargs)
            payload, body = codecs.pack_call(kind, args, kwargs, {}, first.codec)
            batch.append(replace(first, id=ids.task_id(), payload=payload, body=body, positional=len(args)))
            results.append(task.app.AsyncResult(batch[-1].id, backend=backend))
    transitions.submit(batch)
    return results


def _arguments(call: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(call, Mapping):
        return (), dict(call)
    if isinstance(call, tuple | list):
        return tuple(call), {}
    raise TypeError(
        f"delay_many takes a tuple or a dict for each task, not {call!r:.80}. For one argument write (value,)."
    )


def _sends_alike(task: Task, options: dict[str, Any]) -> bool:
    """Whether nothing looks at each call's arguments on their way to the row."""
    listeners = signals.before_task_publish.receivers or signals.after_task_publish.receivers
    custom = type(task).apply_async is not Task.apply_async or type(task).shadow_name is not Task.shadow_name
    routed = types.of(task).declared.queue_from or not isinstance(task.app.conf.task_routes, Mapping | None)
    linked = options.keys() & {"link", "link_error"}
    special = task.app.conf.task_always_eager or task._dump_pydantic_arguments or not hasattr(task, "__header__")
    return not (listeners or custom or routed or linked or special)
