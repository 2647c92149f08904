"""The answers about tasks, for the OpenAPI document. `present` builds them as plain dicts, which is faster."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, RootModel

from taskhub.api.inputs import Shape

Status = Literal["scheduled", "queued", "running", "retrying", "succeeded", "dead", "cancelled", "expired"]


class Error(Shape):
    timestamp: datetime
    status: int
    code: str = Field(description="For programs, such as `invalid_input` or `rate_limited`.")
    error: str = Field(description="The name of the HTTP status.")
    message: str
    fields: dict[str, list[str]] | None = Field(default=None, description="On a 400: each field's problems.")
    retry_after_seconds: int | None = Field(default=None, description="On a 429 or 503.")
    task_id: str | None = Field(default=None, description="On an idempotency conflict: the first task.")


class Failure(Shape):
    cause: str
    type: str
    message: str


class WaitingOn(Shape):
    reason: str
    message: str


class TaskBrief(Shape):
    id: str
    type: str
    tenant: str
    queue: str
    status: Status
    priority: int
    error: Failure | None
    attempts: int
    max_retries: int | None
    progress: dict[str, Any] | None
    waiting_on: WaitingOn | None
    cancel_requested: bool
    idempotency_key: str | None
    worker: str | None
    created_at: datetime
    run_at: datetime | None
    expires_at: datetime | None
    started_at: datetime | None
    finished_at: datetime | None


class Task(TaskBrief):
    payload: dict[str, Any]
    result: Any


class SubmittedTask(Task):
    deduplicated: bool


class Receipt(Shape):
    id: str
    deduplicated: bool


class RepeatedTask(RootModel[SubmittedTask | Receipt]):
    """The first task with this idempotency key; only its id if it has been deleted."""


class Receipts(Shape):
    tasks: list[Receipt]


class Result(Shape):
    status: Status
    result: Any
    error: Failure | None


class Event(Shape):
    event: str
    at: datetime
    attempt: int | None
    worker: str | None
    actor: str | None
    detail: dict[str, Any] | None


class Attempt(Shape):
    number: int
    worker: str
    outcome: Literal["running", "succeeded", "replaced", "failed"]
    started_at: datetime
    finished_at: datetime | None
    error: Failure | None
    traceback: str
    log: str


class Events(Shape):
    results: list[Event]


class Attempts(Shape):
    results: list[Attempt]


class Summary(Shape):
    tenant: str | None = Field(description="Null for all tenants together.")
    counts: dict[Status, int]
    total: int
    waiting: int
    oldest_waiting_seconds: float | None


class Count(Shape):
    count: int
