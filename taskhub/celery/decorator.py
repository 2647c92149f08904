"""`@task`: a Celery task with taskhub's defaults."""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from datetime import timedelta
from importlib import import_module
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

from celery import Celery, Task, _state, shared_task
from celery.local import Proxy
from celery.utils.time import rate
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from taskhub.backoff import Backoff
from taskhub.celery import names, types
from taskhub.celery.types import Declared
from taskhub.dead_letter_policy import DeadLetterPolicy
from taskhub.errors import InvalidInput, suggestion
from taskhub.rates import Rate

P = ParamSpec("P")
R = TypeVar("R", covariant=True)

_OWN = {field.name for field in fields(Declared)}
_CELERYS = {
    *dir(Task),
    *("autoretry_for", "dont_autoretry_for", "retry_backoff", "retry_backoff_max", "retry_jitter", "retry_kwargs"),
    *("base", "compression", "pydantic", "pydantic_context", "pydantic_dump_kwargs", "pydantic_strict"),
    "store_eager_result",
}


class TaskFunction(Protocol, Generic[P, R]):
    """What `@task` returns: Celery's task, with the function's own types."""

    name: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    def delay(self, *args: P.args, **kwargs: P.kwargs) -> Any: ...
    def delay_many(self, calls: Iterable[Any], **options: Any) -> list[Any]: ...
    def __getattr__(self, name: str) -> Any: ...


@overload
def task(function: Callable[P, R], /) -> TaskFunction[P, R]: ...
@overload
def task(**options: Any) -> Callable[[Callable[P, R]], TaskFunction[P, R]]: ...
def task(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a task type. Takes Celery's options, and those of `Declared`."""
    if function is None:
        return lambda function: task(function, **options)
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{function.__name__} is async. Call it from a plain function, with async_to_sync.")
    celerys = {name: value for name, value in options.items() if name not in _OWN}
    for name in celerys.keys() - _CELERYS - set(dir(options.get("base"))):
        raise TypeError(f"@task has no option {name!r}.{suggestion(name, _OWN | _CELERYS)}")
    if "rate_limit" in celerys:
        celerys["rate_limit"] = _celerys_rate(function, celerys["rate_limit"])
    declared = _declare(function, {name: value for name, value in options.items() if name in _OWN})
    names.reserve(options.get("name") or f"{function.__module__}.{function.__name__}", function)
    shared_task(taskhub=declared, delay_many=delay_many, **celerys)(function)
    if _state.default_app is None and not types.apps and _lacks_project():
        # A `@shared_task` beside this one would make Celery's fallback app, and send past the database.
        _state.set_default_app(Proxy(lambda: types.apps[0] if types.apps else installed_app()))

    def resolve() -> Task:
        app = installed_app()
        found = app.tasks[options.get("name") or app.gen_task_name(function.__name__, function.__module__)]
        return types.of(found).task

    return Proxy(resolve)


def _celerys_rate(function: Callable[..., Any], given: Any) -> Any:
    """A rate in Celery's spelling, which has only /s, /m and /h."""
    with suppress(KeyError, ValueError):
        rate(given)
        return given
    try:
        limit, seconds = Rate.parse(given)
    except InvalidInput as error:
        raise TypeError(f"{function.__name__}: rate_limit {error}") from None
    unit = {1: "s", 60: "m"}.get(seconds)
    return f"{limit}/{unit}" if unit else f"{limit * 3600 / seconds:g}/h"


def _declare(function: Callable[..., Any], options: dict[str, Any]) -> Declared:
    if isinstance(options.get("backoff"), dict):
        options["backoff"] = Backoff(**options["backoff"])
    if options.get("dead_letters") is not None:
        options["dead_letters"] = DeadLetterPolicy.model_validate(options["dead_letters"])
    secret = options.get("secret", ())
    options["secret"] = (secret,) if isinstance(secret, str) else tuple(secret)
    declared = Declared(**options)
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in {*declared.secret, declared.queue_from or ""} - {"", *parameters}:
            raise TypeError(f"{function.__name__} has no parameter {name!r}.{suggestion(name, parameters)}")
    checks = {
        "backoff must be a Backoff or a dict of its fields": isinstance(declared.backoff, Backoff | None),
        "keep must be a timedelta": isinstance(declared.keep, timedelta | None),
        "priority must be from 0 to 10": declared.priority in (None, *range(11)),
        "concurrency must be at least 1": declared.concurrency is None or declared.concurrency >= 1,
    }
    for problem, holds in checks.items():
        if not holds:
            raise TypeError(f"{function.__name__}: {problem}.")
    return declared


def delay_many(self: Task, calls: Iterable[Any], **options: Any) -> list[Any]:
    """Submit one task for each tuple of arguments or dict of keyword arguments, all or none."""
    from taskhub.celery import sender

    return sender.send_many(self, calls, options)


def installed_app() -> Celery:
    """The app that `@task` types belong to. Never Celery's fallback app, which would send past the database."""
    if not types.apps and _lacks_project():
        import_module("taskhub.standalone").setup()  # a script beside a standalone service
    if not types.apps:
        raise ImproperlyConfigured("No Celery app has taskhub. Call taskhub.install(app) where the app is made.")
    current = _state.get_current_app() if len(types.apps) > 1 else None
    return current if current in types.apps else types.apps[0]


def _lacks_project() -> bool:
    return not settings.configured and not os.environ.get("DJANGO_SETTINGS_MODULE")
