"""The filters that choose tasks, in a query string or a body."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from taskhub import clock
from taskhub.api.inputs import Input, restore_plus
from taskhub.celery import types
from taskhub.celery.submissions import Moment
from taskhub.errors import InvalidInput, suggestion
from taskhub.models import Status
from taskhub.store.listing import Filter


def _statuses(value: Any) -> Any:
    given = value.split(",") if isinstance(value, str) else value
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        return given
    names = sorted({name.strip().lower() for name in given} - {""})
    for name in names:
        if name not in Status.values:
            hint = suggestion(name, Status.values) or f" Use {', '.join(Status.values)}."
            raise ValueError(f"{name[:40]!a} is not a status.{hint}")
    return names


_Time = Annotated[Moment, BeforeValidator(restore_plus)]
_Statuses = Annotated[list[str], BeforeValidator(_statuses), WithJsonSchema({"type": "string", "examples": ["queued"]})]


class TaskFilter(Input):
    status: _Statuses | None = Field(default=None, description="One status, or several with commas between them.")
    type: str | None = Field(default=None, min_length=1, max_length=255)
    queue: str | None = Field(default=None, min_length=1, max_length=200)
    idempotency_key: str | None = Field(default=None, min_length=1)
    created_after: _Time | None = Field(default=None, description="At or after this time.")
    created_before: _Time | None = None

    def within(self, tenant: str | None) -> Filter:
        name = self.type
        if name:
            with suppress(InvalidInput):  # tasks may be of a type that this process does not know
                name = types.find(name, public_only=False).name
        since, until = (clock.to_micros(at) if at else None for at in (self.created_after, self.created_before))
        return Filter(tenant, self.status or (), name, self.queue, self.idempotency_key, since, until)
