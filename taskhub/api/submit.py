"""Submitting one task. This is the hot path: it costs one insert, and now and then a read of its key."""

import time
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from rest_framework.response import Response

from taskhub import clock
from taskhub.api import admission, present
from taskhub.api.base import View
from taskhub.errors import InvalidInput
from taskhub.models import Stage, Task
from taskhub.store import db, payloads
from taskhub.store.records import NewTask
from taskhub.store.waiting import WaitingOn, waiting_on


def one(view: View) -> Response:
    data = view.json()
    if (key := view.request._request.META.get("HTTP_IDEMPOTENCY_KEY")) is not None and isinstance(data, dict):
        data = _with_key(data, key)
    task = admission.prepare(view.caller, data)
    task_id, repeated = admission.accept(view, [task])[0]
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
