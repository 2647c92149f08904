"""Task types: what taskhub knows about each Celery task of the installed apps."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from celery import Celery, Task
from celery.utils.time import rate

from taskhub import conf
from taskhub.backoff import Backoff
from taskhub.broker import RUN
from taskhub.celery.arguments import Arguments
from taskhub.dead_letter_policy import DeadLetterPolicy
from taskhub.errors import InvalidInput, suggestion

apps: list[Celery] = []


@dataclass(frozen=True)
class Declared:
    """The options of `@task` that Celery does not have, or that taskhub applies itself."""

    public: bool = False
    atomic: bool = False
    repeatable: bool = False
    backoff: Backoff | None = None
    concurrency: int | None = None
    keep: timedelta | None = None
    dead_letters: DeadLetterPolicy | None = None
    secret: tuple[str, ...] = ()
    queue: str | None = None
    queue_from: str | None = None
    priority: int | None = None
    max_retries: int | None = -1  # -1 leaves it to the setting; None is Celery's "for ever"


class TaskType:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.name: str = task.name
        declared = getattr(task, "taskhub", None)
        self.native = declared is not None  # made with `@task`, so it has taskhub's defaults and not Celery's
        self.declared: Declared = declared or Declared()
        if self.native:
            given = self.declared.max_retries
            task.max_retries = conf.settings().max_retries if given == -1 else given
        # With `autoretry_for`, the author has said which errors are worth a retry.
        self.chooses_retries = bool(getattr(task, "autoretry_for", ()))

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self.name, self.task)

    @cached_property
    def max_retries(self) -> int | None:
        limit: int | None = (getattr(self.task, "retry_kwargs", None) or {}).get("max_retries", self.task.max_retries)
        return limit

    @cached_property
    def options(self) -> dict[str, Any]:
        """What each task's row must say, for processes that do not know the type."""
        options: dict[str, Any] = {}
        if self.declared.backoff:
            options["backoff"] = self.declared.backoff.model_dump()
        if self.declared.secret:
            options["secret"] = self.declared.secret
        return options

    def queue_for(self, arguments: dict[str, Any]) -> str | None:
        """The queue that the type itself asks for, if any."""
        chosen = arguments.get(self.declared.queue_from) if self.declared.queue_from else None
        return self.declared.queue if chosen is None else str(chosen)

    def advertised(self) -> dict[str, Any]:
        """What a worker tells the dispatcher about this type."""
        limited = self.task.rate_limit and not self.task.app.conf.worker_disable_rate_limits
        facts = {
            "concurrency": self.declared.concurrency,
            "rate": limited and rate(self.task.rate_limit),
            "repeatable": self.declared.repeatable and not self.declared.atomic,
        }
        return {name: value for name, value in facts.items() if value}


def of(task: Task) -> TaskType:
    if "_taskhub_type" not in task.__dict__:
        task._taskhub_type = TaskType(task)
    found: TaskType = task._taskhub_type
    return found


def of_app(app: Celery) -> dict[str, TaskType]:
    return {name: of(task) for name, task in app.tasks.items() if name != RUN}


def known() -> dict[str, TaskType]:
    """Every type of every installed app, importing the modules that define them if need be."""
    for app in apps:
        _import_modules(app)
    return {name: found for app in reversed(apps) for name, found in of_app(app).items()}


def _import_modules(app: Celery) -> None:
    if not app.__dict__.get("_taskhub_imported"):
        app.loader.import_default_modules()
        app._taskhub_imported = True


def find(name: str, public_only: bool) -> TaskType:
    """The type with this name, in any letter case where that is unambiguous."""
    for app in apps:
        _import_modules(app)
        if name != RUN and (task := app.tasks.get(name)) and (of(task).declared.public or not public_only):
            return of(task)
    allowed = {key: found for key, found in known().items() if found.declared.public or not public_only}
    matches = sorted(key for key in allowed if key.casefold() == name.strip().casefold())
    if len(matches) == 1:
        return allowed[matches[0]]
    if matches:
        raise InvalidInput.of("type", f"{name!r} could be any of {', '.join(matches)}. Use the exact letter case.")
    # The same answer for a private type as for none, so that tenants cannot list the private ones.
    kind, hint = (
        ("public task type", " Only types with public=True can be submitted.") if public_only else ("task type", "")
    )
    raise InvalidInput.of("type", f"There is no {kind} {name[:100]!r}.{suggestion(name, allowed) or hint}")
