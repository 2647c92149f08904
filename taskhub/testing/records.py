"""A task as a test sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

from taskhub.celery import codecs, types
from taskhub.celery.arguments import named
from taskhub.celery.decorator import installed_app
from taskhub.models import Task
from taskhub.store import audit, payloads
from taskhub.store.records import Sent

_LISTED = 20


class Record:
    """A task at the moment that it was read."""

    def __init__(self, row: Task) -> None:
        self._row = row
        self.id, self.type, self.status, self.attempts = row.id, row.type, row.status, row.attempts
        self.tenant, self.queue, self.priority = row.tenant, row.queue, row.priority
        self.run_at, self.idempotency_key = row.run_at, row.idempotency_key
        self.progress: dict[str, Any] | None = payloads.load(row.progress)
        self.error = payloads.shown_error(row.error)

    @cached_property
    def payload(self) -> dict[str, Any]:
        """Its arguments by name, as its function gets them."""
        row, kind = self._row, types.known().get(self.type)
        if kind is None:
            return dict(payloads.load(row.payload))
        args, kwargs, _ = codecs.unpack_call(kind, cast(Sent, row))
        return named(kind.arguments.positional, args, kwargs)

    @cached_property
    def result(self) -> Any:
        return codecs.unpack_result(installed_app(), self._row.result, self._row.result_body)

    @cached_property
    def traceback(self) -> str:
        """Of its latest attempt, if that failed."""
        return "".join(run.traceback for run in audit.attempts(self._row)[-1:])

    def has(self, arguments: Mapping[str, Any]) -> bool:
        return all(name in self.payload and value == self.payload[name] for name, value in arguments.items())

    def __repr__(self) -> str:
        error = f": {self.error['type']}: {self.error['message']:.200}" if self.error else ""
        return f"<{call(self.type, self.payload)} {self.status}{error}>"


def call(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r:.200}' for key, value in arguments.items())})"


def listing(records: Sequence[Record]) -> str:
    more = [f"and {len(records) - _LISTED} more"] if len(records) > _LISTED else []
    return "".join(f"\n  {line}" for line in (*records[:_LISTED], *more))
