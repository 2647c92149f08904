"""The producer that Celery publishes a task to. It makes a row of the message."""

from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

from celery import Celery
from celery.utils.time import maybe_make_aware

from taskhub import clock
from taskhub.celery import batches, codecs, mistaken_options, routing, signatures
from taskhub.celery.context import running
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput
from taskhub.models import DEFAULT_TENANT
from taskhub.store import tenants
from taskhub.store.records import NewTask, check_queue

# Headers that the row's own columns tell, or that would repeat the payload.
_NOT_STORED = frozenset(("lang", "task", "id", "expires", "retries", "timelimit", "origin", "argsrepr", "kwargsrepr"))
# Options that are Celery's or the broker's. Any other reaches the task in `request.properties`.
_TRANSPORT = frozenset(
    (
        *("exchange", "routing_key", "serializer", "compression", "retry", "retry_policy", "delivery_mode", "declare"),
        *("timeout", "confirm_timeout", "correlation_id", "reply_to", "priority", "expiration", "immediate"),
        *("mandatory", "redelivered", "origin", "argsrepr", "kwargsrepr"),
    )
)


class RowProducer:
    def __init__(
        self, app: Celery, kind: TaskType | None, tenant: str | None, idempotency_key: str | None, chosen_id: bool
    ) -> None:
        self._app, self._kind, self._tenant = app, kind, tenant
        self._idempotency_key, self._chosen_id = idempotency_key, chosen_id
        self.connection = self
        self.task: NewTask | None = None
        self.first_id: str | None = None

    def _reraise_as_library_errors(self) -> AbstractContextManager[None]:
        return nullcontext()

    def publish(self, body: Any, headers: dict[str, Any], **properties: Any) -> None:
        if "task" not in headers:  # the `task-sent` event
            return
        queue = routing.queue_of(self._app, properties)
        attempt, open_batch = running.get(), batches.collecting.get()
        if queue is None:
            self._check_external(body[2])
            with self._app.producer_or_acquire() as producer:
                producer.publish(body, headers=headers, **{**properties, "retry": self._app.conf.task_publish_retry})
        elif attempt and not open_batch and attempt.retried_by(headers["id"], headers["task"]):
            args, kwargs, _ = body
            # Arguments that came as JSON were converted to their annotated types, and may not convert back.
            same = not attempt.row.codec and not args and kwargs == attempt.kwargs
            attempt.resend(self._row(None if same else body, queue, headers, properties), same)
        else:
            self.task = self._row(body, queue, headers, properties)
            batch = open_batch or batches.new()
            batch.add(self.task, body[2], self._chosen_id)
            if not open_batch:
                self.first_id = next((each.id for each in batch.store() if each.deduplicated), None)

    def _check_external(self, canvas: dict[str, Any]) -> None:
        """A worker without taskhub would send what follows to queues that nobody reads."""
        later = signatures.leaves([*(canvas["chain"] or ()), *(canvas["callbacks"] or ())])
        if canvas["chord"] or any(step.type in self._app._tasks for step in later):
            raise InvalidInput.of("queue", "A task on an external queue cannot lead to tasks that taskhub runs.")

    def _row(self, body: Any, queue: str, headers: dict[str, Any], properties: dict[str, Any]) -> NewTask:
        kind, parent = self._kind, running.get()
        args, kwargs, canvas = body or ((), {}, {})
        payload, packed = codecs.pack_call(kind, args, kwargs, canvas, properties["serializer"])
        inherited = parent.row.tenant if parent else DEFAULT_TENANT
        return NewTask(
            id=headers["id"],
            type=headers["task"],
            payload=payload,
            queue=check_queue(queue),
            tenant=inherited if self._tenant is None else tenants.existing_name(self._tenant),
            priority=routing.row_priority(self._app, kind, properties.get("priority")),
            max_retries=kind.max_retries if kind else None,
            run_at=self._micros(headers["eta"]),
            expires_at=self._micros(headers["expires"]),
            idempotency_key=self._idempotency_key,
            actor=f"task:{parent.row.id}"[:255] if parent else "",
            codec=properties["serializer"],
            positional=len(args),
            body=packed,
            options={**(kind.options if kind else {}), **_options(kind, headers, properties)},
        )

    def _micros(self, moment: str | None) -> int | None:
        """A time without a zone is read as a Celery worker reads it."""
        return clock.to_micros(maybe_make_aware(datetime.fromisoformat(moment), self._app.timezone)) if moment else None


def _options(kind: TaskType | None, headers: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in headers.items() if name not in _NOT_STORED and _says_something(name, value)}
    if kept.get("root_id") == headers["id"]:
        del kept["root_id"]
    if kind and kind.task.ignore_result and headers["ignore_result"] is False:
        kept["ignore_result"] = False
    unknown = {name: value for name, value in properties.items() if name not in _TRANSPORT}
    if unknown and kind and kind.native:
        mistaken_options.refuse(unknown)
    hard, soft = headers["timelimit"]
    options = {"headers": kept, "properties": unknown, "timeLimit": hard, "softTimeLimit": soft}
    return {name: value for name, value in options.items() if value}


def _says_something(name: str, value: Any) -> bool:
    return bool(value) if name in ("ignore_result", "replaced_task_nesting", "stamps") else value is not None
