"""A submission: a task described in JSON, by the HTTP API, the command line, a schedule or a message."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, ValidationError
from pydantic.alias_generators import to_camel

from taskhub import clock, conf
from taskhub.backoff import LONGEST_WAIT, Backoff
from taskhub.celery import types
from taskhub.celery.validation import invalid
from taskhub.errors import InvalidInput
from taskhub.store import dependencies, idempotency, payloads
from taskhub.store.records import DEFAULT_PRIORITY, TOP_PRIORITY, NewTask, check_queue


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("It must be a number, not true or false")
    return value


def _zoned(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError("It has no time zone. End it with Z for UTC, or with an offset such as +01:00")
    if not 1970 <= moment.year < 9000:
        raise ValueError("The year must be between 1970 and 8999")
    return moment.astimezone(UTC)


Number = BeforeValidator(_not_boolean)
Moment = Annotated[datetime, AfterValidator(_zoned)]


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, allow_inf_nan=False)

    type: str = Field(min_length=1, max_length=255)
    payload: Any = Field(default=None, description="The function's keyword arguments, or a value for its first one.")
    priority: Annotated[int, Field(ge=0, le=TOP_PRIORITY), Number] | None = Field(
        None, description="Higher runs first."
    )
    max_retries: Annotated[int, Field(ge=0), Number] | None = None
    backoff: Backoff | None = None
    timeout: Annotated[float, Field(gt=0, le=LONGEST_WAIT), Number] | None = Field(
        None, description="Seconds. A tenant cannot exceed a time limit that the type declares."
    )
    run_at: Moment | None = None
    delay: Annotated[float, Field(ge=0, le=100 * LONGEST_WAIT), Number] | None = Field(None, description="Seconds.")
    expires_at: Moment | None = Field(default=None, description="It is not started after this time.")
    queue: str | None = None
    idempotency_key: str | None = None
    depends_on: list[str] | None = Field(
        default=None, max_length=dependencies.MOST, description="Ids of tasks that must succeed before it starts."
    )
    callback_url: HttpUrl | None = Field(default=None, description="Gets a signed POST when the task finishes.")


_FIELDS = [to_camel(name) for name in Submission.model_fields]


def parse(data: Any) -> Submission:
    if not isinstance(data, dict):
        raise InvalidInput.of("body", 'A task must be a JSON object, such as {"type": "add", "payload": {"a": 1}}.')
    try:
        return Submission.model_validate(data)
    except ValidationError as error:
        raise invalid(error, lambda path: Backoff.model_fields if path else _FIELDS) from None


def prepare(data: Any, tenant: str, actor: str = "", public_only: bool = True) -> NewTask:
    """Check a submission whole, and return the task to give to `transitions.submit`. Raises InvalidInput."""
    given, settings = parse(data), conf.settings()
    kind = types.find(given.type, public_only)
    arguments = kind.arguments.from_payload(given.payload)
    payload = payloads.encode(arguments, "payload", settings.max_payload_bytes)
    kind.arguments.parse(payload)
    if given.idempotency_key is not None:
        idempotency.check(given.idempotency_key)
    if given.max_retries is not None and given.max_retries > settings.max_retries_allowed:
        raise InvalidInput.of("maxRetries", f"It must be at most {settings.max_retries_allowed}.")
    longest = kind.task.time_limit or kind.task.soft_time_limit
    if public_only and longest and given.timeout and given.timeout > longest:
        raise InvalidInput.of("timeout", f"It must be at most {longest:g}, the time limit of {kind.name}.")
    run_at, expires_at = _times(given)
    priorities = (given.priority, kind.declared.priority, kind.task.priority, DEFAULT_PRIORITY)
    needed = dependencies.check(given.depends_on, tenant) if given.depends_on else ()
    return NewTask(
        type=kind.name,
        payload=payload,
        queue=check_queue(given.queue or kind.queue_for(arguments) or _routed_queue(kind, arguments)),
        tenant=tenant,
        priority=min(next(p for p in priorities if p is not None), TOP_PRIORITY),
        max_retries=kind.max_retries if given.max_retries is None else given.max_retries,
        run_at=run_at,
        expires_at=expires_at,
        blocked=bool(needed),
        depends_on=needed,
        watched=given.callback_url is not None,
        idempotency_key=given.idempotency_key,
        actor=actor,
        options={**kind.options, **_options(given), **({"notBefore": run_at} if needed and run_at else {})},
    )


def _times(given: Submission) -> tuple[int | None, int | None]:
    if given.run_at and given.delay is not None:
        raise InvalidInput.of("delay", "Give either runAt or delay, not both.")
    run_at = clock.to_micros(given.run_at) if given.run_at else clock.after(given.delay) if given.delay else None
    expires_at = clock.to_micros(given.expires_at) if given.expires_at else None
    if run_at and expires_at and expires_at <= run_at:
        raise InvalidInput.of("expiresAt", "It is not after the time at which the task is due, so it could never run.")
    return run_at, expires_at


def _options(given: Submission) -> dict[str, Any]:
    options = {
        "maxRetries": given.max_retries,
        "backoff": given.backoff and given.backoff.model_dump(),
        "softTimeLimit": given.timeout,
        "timeLimit": given.timeout and given.timeout + conf.settings().kill_grace_seconds,
        "callbackUrl": given.callback_url and str(given.callback_url),
    }
    return {name: value for name, value in options.items() if value is not None}


def _routed_queue(kind: types.TaskType, arguments: dict[str, Any]) -> str:
    task = kind.task
    own = {"queue": task.queue} if getattr(task, "queue", None) else {}
    route = task.app.amqp.router.route(own, kind.name, (), arguments, task)
    return str(route["queue"].name if "queue" in route else task.app.conf.task_default_queue)
