"""Sending: Celery builds its message as always, and a stand-in producer turns it into a row."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from celery import Celery, Task, signals
from celery.app.routes import MapRoute
from django.core.exceptions import ImproperlyConfigured

from taskhub.celery import codecs, missing_tables, types
from taskhub.celery.arguments import named
from taskhub.celery.batches import Batch, collecting
from taskhub.celery.context import running
from taskhub.celery.producer import RowProducer
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput
from taskhub.store import ids, transitions
from taskhub.store.records import TOP_PRIORITY, NewTask

_CONSTANT = (str, int, float, type(None))


class _Precedent(NamedTuple):
    """A type's latest plain send. One with the same options differs only in its id and arguments."""

    options: dict[str, Any]
    router: Any
    task: NewTask


_precedents: dict[TaskType, _Precedent] = {}


def send(app: Celery, send_task: Callable[..., Any], name: str, args: Any, kwargs: Any, options: dict[str, Any]) -> Any:
    task = options.get("task_type") or app._tasks.get(name)
    kind = types.of(task) if task else None
    plain = kind is not None and not (running.get() or collecting.get() or _observed() or app.current_worker_task)
    if kind and plain and isinstance(args or (), tuple | list) and isinstance(kwargs or {}, dict):
        precedent = _precedents.get(kind)
        if precedent and precedent.options == options and precedent.router is app.amqp.router:
            row = _alike(precedent.task, kind, args or (), kwargs or {})
            transitions.submit([row])
            return _result(task, row.id, options["ignore_result"])
    if app.conf.task_protocol != 2:
        raise ImproperlyConfigured("taskhub needs Celery's task_protocol 2, which is the default.")
    given = dict(options)
    if kind and kind.native:
        _apply_declared(kind, args or (), kwargs or {}, given)
    chosen = given.get("task_id")
    given["task_id"] = _checked_id(chosen) if chosen else ids.task_id()
    producer = RowProducer(app, kind, given.pop("tenant", None), given.pop("idempotency_key", None), bool(chosen))
    given.update(producer=producer, publisher=None, connection=None, retry=False)
    with missing_tables.explained():
        result = send_task(name, args, kwargs, **given)
    if producer.first_id:
        result.id = producer.first_id
    if kind and plain and producer.task and _repeatable(options) and routes_alike(kind):
        _precedents[kind] = _Precedent(options, app.amqp.router, _alike(producer.task, kind, (), {}))
    return result


def _checked_id(task_id: Any) -> str:
    if len(text := str(task_id)) > 255 or not text.isprintable():
        raise InvalidInput.of("task_id", "It must be at most 255 printable characters.")
    return text


def _apply_declared(kind: TaskType, args: Any, kwargs: Any, options: dict[str, Any]) -> None:
    if options.get("queue") is None:
        options["queue"] = kind.queue_for(named(kind.arguments.positional, args, kwargs))
    if options.get("priority") is None:
        options["priority"] = kind.declared.priority
    elif options["priority"] not in range(TOP_PRIORITY + 1):
        raise InvalidInput.of("priority", f"It must be a whole number from 0 to {TOP_PRIORITY}.")


def _observed() -> bool:
    return bool(
        signals.before_task_publish.receivers or signals.after_task_publish.receivers or signals.task_sent.receivers
    )


def routes_alike(kind: TaskType) -> bool:
    routes = kind.task.app.amqp.router.routes
    return not kind.declared.queue_from and all(isinstance(route, MapRoute) for route in routes)


def _repeatable(options: dict[str, Any]) -> bool:
    """Whether the options of an `apply_async` would mean the same at another time."""
    if "task_type" not in options or any(
        map(options.get, ("task_id", "idempotency_key", "countdown", "eta", "expires"))
    ):
        return False
    return all(
        isinstance(value, _CONSTANT) for name, value in options.items() if name not in ("task_type", "result_cls")
    )


def _alike(first: NewTask, kind: TaskType, args: Any, kwargs: Any) -> NewTask:
    payload, body = codecs.pack_call(kind, args, kwargs, {}, first.codec)
    row = NewTask(first.type, payload, first.queue, ids.task_id(), first.tenant, first.priority, first.max_retries)
    row.run_at, row.expires_at, row.actor, row.options = first.run_at, first.expires_at, first.actor, first.options
    row.codec, row.positional, row.body = first.codec, len(args), body
    return row


def _result(task: Task, task_id: str, ignored: bool) -> Any:
    result = task.AsyncResult(task_id)
    result.ignored = ignored
    return result


def send_many(task: Task, calls: Iterable[Any], options: dict[str, Any]) -> list[Any]:
    for name in options.keys() & {"task_id", "idempotency_key"}:
        raise TypeError(f"delay_many cannot give every task the same {name}. Use apply_async.")
    pairs, kind = [_arguments(call) for call in calls], types.of(task)
    with Batch().open() as batch:
        results = [task.apply_async(args, kwargs, **options) for args, kwargs in pairs[:1]]
        if batch.tasks and not batch.workflow and _sends_alike(kind):
            first, check = batch.tasks[0], task.__header__ if task.typing else None
            for args, kwargs in pairs[1:]:
                if check:
                    check(*args, **kwargs)
                batch.tasks.append(row := _alike(first, kind, args, kwargs))
                results.append(_result(task, row.id, results[0].ignored))
        else:
            results += [task.apply_async(args, kwargs, **options) for args, kwargs in pairs[1:]]
    if batch.tasks:
        with missing_tables.explained():
            batch.store()
    return results


def _arguments(call: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(call, tuple | list):
        return tuple(call), {}
    if isinstance(call, Mapping):
        return (), dict(call)
    raise TypeError(
        f"delay_many takes a tuple or a dict for each task, not {call!r:.80}. For one argument write (value,)."
    )


def _sends_alike(kind: TaskType) -> bool:
    """Whether nothing looks at each call's arguments on their way to the row."""
    task = kind.task
    custom = type(task).apply_async is not Task.apply_async or type(task).shadow_name is not Task.shadow_name
    special = task._dump_pydantic_arguments or not hasattr(task, "__header__")
    return not (_observed() or custom or special) and routes_alike(kind)
