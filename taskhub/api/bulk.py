"""Submitting many tasks in one request."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import conf
from taskhub.api import admission, shapes
from taskhub.api.base import View, answers
from taskhub.api.callers import Caller
from taskhub.api.conf import Http
from taskhub.api.inputs import Input, Shape
from taskhub.celery import sender, submissions, types
from taskhub.errors import InvalidInput, TooLarge
from taskhub.store import idempotency, payloads
from taskhub.store.records import NewTask

_MOST_REPORTED = 10
_SHARED = [field.name for field in fields(NewTask) if field.name not in ("id", "payload", "idempotency_key")]


class BulkSubmission(Shape):
    tasks: list[submissions.Submission] = Field(min_length=1, description="Up to 1,000.")


class _Envelope(Input):
    tasks: list[Any] = Field(min_length=1)


class Bulk(View):
    """Submit many tasks: all of them, or none."""

    example = {"tasks": [{"type": "add", "payload": {"a": 1, "b": 2}}]}

    @extend_schema(
        operation_id="submitTasks",
        tags=["tasks"],
        request=BulkSubmission,
        responses={200: shapes.Receipts, **answers(shapes.Receipts, 409, 413, status=201)},
    )
    def post(self, request: Request) -> Response:
        given, most = self.body(_Envelope).tasks, Http.get().max_bulk_tasks
        if len(given) > most:
            raise InvalidInput.of("tasks", f"It holds {len(given):,} tasks, and the limit is {most:,}.")
        if "HTTP_IDEMPOTENCY_KEY" in request._request.META:
            raise InvalidInput.of("Idempotency-Key", "A bulk takes no such header. Give each task an idempotencyKey.")
        accepted = admission.accept(self, _prepare_all(self.caller, given))
        receipts = [{"id": task_id, "deduplicated": repeated} for task_id, repeated in accepted]
        return Response({"tasks": receipts}, 200 if all(repeated for _, repeated in accepted) else 201)


def _prepare_all(caller: Caller, given: Sequence[Any]) -> list[NewTask]:
    tasks, problems, kind = [], dict[str, list[str]](), InvalidInput
    precedents = _Precedents(caller)
    for index, data in enumerate(given):
        try:
            tasks.append(precedents.prepare(data))
        except InvalidInput as error:
            kind = TooLarge if isinstance(error, TooLarge) else kind
            for field, found in (error.fields or {"body": [str(error)]}).items():
                problems[f"tasks.{index}" if field == "body" else f"tasks.{index}.{field}"] = found
            if len(problems) >= _MOST_REPORTED:
                break
    if problems:
        raise kind.of_fields(problems)
    return tasks


class _Precedents:
    """Most of a bulk's tasks differ only in payload and key, so the rest is checked and routed once for each kind."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._most_bytes = caller, conf.settings().max_payload_bytes
        self._seen: dict[str, tuple[types.TaskType, dict[str, Any]]] = {}

    def prepare(self, data: Any) -> NewTask:
        try:
            # As text, since `true` equals 1 and must not pass for it.
            options = repr({**data, "payload": None, "idempotencyKey": None})
            if options in self._seen:
                return self._alike(*self._seen[options], data)
        except (InvalidInput, TypeError, RecursionError):  # the whole check says what is wrong
            return admission.prepare(self._caller, data)
        task = admission.prepare(self._caller, data)
        kind = types.find(task.type, public_only=not self._caller.operator)
        if sender.routes_alike(kind):
            self._seen[options] = kind, {name: getattr(task, name) for name in _SHARED}
        return task

    def _alike(self, kind: types.TaskType, shared: dict[str, Any], data: dict[str, Any]) -> NewTask:
        payload = payloads.encode(kind.arguments.from_payload(data.get("payload")), "payload", self._most_bytes)
        kind.arguments.parse(payload)
        if (key := data.get("idempotencyKey")) is not None:
            idempotency.check(key)
        return NewTask(payload=payload, idempotency_key=key, **shared)
