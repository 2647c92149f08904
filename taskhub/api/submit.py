"""Accepting tasks. This is the hot path: a plain submit costs one insert, and now and then a read of its key."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import clock
from taskhub.api import present, shapes, throttles
from taskhub.api.base import View, answers
from taskhub.api.conf import Http
from taskhub.api.errors import Limited
from taskhub.api.inputs import Input, Shape
from taskhub.celery import submissions
from taskhub.errors import InvalidInput, TooLarge
from taskhub.models import WAITING, Stage, Task
from taskhub.store import counts, db, payloads, queue_names, refusals, tenants, transitions
from taskhub.store.records import NewTask, Submitted
from taskhub.store.waiting import WaitingOn, waiting_on

_MOST_REPORTED = 10
_BACKLOG_RETRY_SECONDS = 5


def one(view: View) -> Response:
    data = view.json()
    if (key := view.request._request.META.get("HTTP_IDEMPOTENCY_KEY")) is not None and isinstance(data, dict):
        data = _with_key(data, key)
    task = _prepare(view, data)
    task_id, repeated = _accept(view, [task])[0]
    if not (repeated or task.blocked or task.depends_on):
        shown = _as_inserted(task)
    elif row := Task.objects.filter(id=task_id).defer("body", "result_body").first():
        shown = present.task(row)
    else:  # a key outlives its task
        shown = {"id": task_id}
    headers = {"Location": f"{view.request._request.path.rstrip('/')}/{task_id}"}
    return Response({**shown, "deduplicated": repeated}, 200 if repeated else 201, headers=headers)


def _with_key(data: dict[str, Any], header: str) -> dict[str, Any]:
    try:
        key = header.encode("latin-1").decode()  # so that it is the same key as in a body
    except UnicodeError:
        key = header
    if data.get("idempotencyKey") not in (None, key):
        raise InvalidInput.of("idempotencyKey", "It differs from the Idempotency-Key header. Send one of the two.")
    return {**data, "idempotencyKey": key}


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
        accepted = _accept(self, self._prepare_all(given))
        receipts = [{"id": task_id, "deduplicated": repeated} for task_id, repeated in accepted]
        return Response({"tasks": receipts}, 200 if all(repeated for _, repeated in accepted) else 201)

    def _prepare_all(self, given: Sequence[Any]) -> list[NewTask]:
        tasks, problems, kind = [], dict[str, list[str]](), InvalidInput
        for index, data in enumerate(given):
            try:
                tasks.append(_prepare(self, data))
            except InvalidInput as error:
                kind = TooLarge if isinstance(error, TooLarge) else kind
                for field, found in (error.fields or {"body": [str(error)]}).items():
                    problems[f"tasks.{index}" if field == "body" else f"tasks.{index}.{field}"] = found
                if len(problems) >= _MOST_REPORTED:
                    break
        if problems:
            raise kind.of_fields(problems)
        return tasks


def _prepare(view: View, data: Any) -> NewTask:
    return submissions.prepare(data, view.caller.owner, view.caller.actor, public_only=not view.caller.operator)


def _accept(view: View, tasks: Sequence[NewTask]) -> list[Submitted]:
    if not view.caller.operator:
        queue_names.check(view.caller.owner, {task.queue for task in tasks})
    return _admit(view, len(tasks), lambda: transitions.submit(tasks))


def again(view: View, task_id: str, replay: Callable[[], object]) -> bool:
    """Replay one task. For a tenant that counts as a submit, or cancelling and retrying would get round its limits."""
    if view.caller.operator:
        return bool(replay())
    return bool(_admit(view, 1, lambda: [Submitted(task_id, False)] if replay() else []))


def _admit(view: View, tasks: int, add: Callable[[], list[Submitted]]) -> list[Submitted]:
    caller = view.caller
    limits = caller.key if caller.key and caller.key.tenant else tenants.get(caller.owner)
    throttles.count_tasks(view.request._request, caller.owner, limits.rate or "", tasks)
    return add() if limits.backlog is None else _add_within(add, caller.owner, limits.backlog)


@db.transactional
def _add_within(add: Callable[[], list[Submitted]], tenant: str, most: int) -> list[Submitted]:
    tenants.lock(tenant)  # or submits that arrive together would all find the same room
    waiting = sum(n for status, n in counts.by_status(tenant).items() if status in WAITING)
    accepted = add()
    new = sum(not repeated for _, repeated in accepted)
    if new and waiting + new > most:
        refusals.count("backlog")
        message = f"The tenant {tenant!r} has {waiting:,} tasks waiting, and its limit is {most:,}."
        raise Limited(message, "backlog_full", retryAfterSeconds=_BACKLOG_RETRY_SECONDS)
    return accepted


def _as_inserted(new: NewTask) -> dict[str, Any]:
    """The task as `present.task` would show it, without reading it back."""
    created = clock.to_datetime(new.created_at)
    later = new.run_at is not None and new.run_at > new.created_at
    row: Any = _Unread(
        id=new.id,
        type=new.type,
        tenant=new.tenant,
        queue=new.queue,
        priority=new.priority,
        status="scheduled" if later else "queued",
        max_retries=new.max_retries,
        idempotency_key=new.idempotency_key,
        created_at=created,
        run_at=clock.to_datetime(new.run_at or 0) if later else created,
        expires_at=None if new.expires_at is None else clock.to_datetime(new.expires_at),
    )
    try:
        reason = waiting_on([row])[new.id] if later else _why_queued(new.tenant, new.queue, new.type, int(time.time()))
    except db.UNAVAILABLE:  # the task is stored, so the caller must hear that it is
        reason = None
    payload = payloads.shown(new.payload, payloads.dump(new.options) if new.options else None)
    return {**present.brief(row, reason), "payload": payload, "result": None}


class _Unread(SimpleNamespace):
    """Stands for a new Task, which takes far longer to make."""

    stage, attempts, cancel_requested, worker = Stage.CHANGED, 0, False, ""
    error = progress = started_at = finished_at = None


@lru_cache(maxsize=1024)
def _why_queued(tenant: str, queue: str, type: str, _second: int) -> WaitingOn:
    """Finding out takes more statements than submitting, so an answer serves like tasks for the rest of the second."""
    row = Task(
        id="", tenant=tenant, queue=queue, type=type, status="queued", stage=Stage.CHANGED, run_at=clock.utcnow()
    )
    return waiting_on([row])[""]
