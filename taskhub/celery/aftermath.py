"""Making `taskhub.settle` tasks, which do for an ended task what its own process could not.

Any process may make one, so nothing here reads a task's body: it is only copied.
"""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

from celery import Celery

from taskhub import conf
from taskhub.celery import codecs
from taskhub.celery.install import SETTLE
from taskhub.models import Task
from taskhub.store import ids, payloads
from taskhub.store.records import TOP_PRIORITY, NewTask


class Origin(NamedTuple):
    tenant: str
    queue: str
    workflow: str | None


class Ended(NamedTuple):
    """The argument of `taskhub.settle`."""

    id: str
    type: str
    status: str  # empty if only errbacks are left to run
    error: str
    attempts: int = 0
    retries: int = 0
    headers: dict[str, Any] = {}
    payload: str = "{}"
    positional: int = 0
    body: str | None = None  # base64
    interrupted: bool = False  # it was cancelled while it ran


def of_row(task: Task, queue: str, status: str, run_at: int | None = None) -> NewTask:
    options = payloads.load(task.options) or {}
    error = task.error if task.status == "dead" else codecs.revocation(task.status.replace("cancelled", "revoked"))
    body = None if task.body is None else b64encode(task.body).decode()
    call = (options.get("headers", {}), task.payload, task.positional, body)
    ended = Ended(task.id, task.type, status, str(error), task.attempts, task.retries, *call, task.cancel_requested)
    return _task(Origin(task.tenant, queue, options.get("workflow")), ended, run_at)


def of_errbacks(app: Celery, origin: Origin, body: Mapping[str, Any], errbacks: list[Any], error: str) -> NewTask:
    """For the body of a chord that failed, which never gets a row."""
    message = codecs.serialize((body["args"], {}, {"errbacks": errbacks}), app.conf.task_serializer)
    task_id = body["options"].get("task_id") or ids.task_id()
    return _task(origin, Ended(task_id, body["task"], "", error, body=b64encode(message).decode()), None)


def _task(origin: Origin, ended: Ended, run_at: int | None) -> NewTask:
    return NewTask(
        type=SETTLE,
        payload=payloads.dump({"task": ended.id, "type": ended.type}),
        queue=origin.queue,
        tenant=origin.tenant,
        priority=TOP_PRIORITY,
        max_retries=conf.settings().max_retries,
        run_at=run_at,
        actor=f"task:{ended.id}"[:255],
        codec="json",
        body=codecs.serialize(([payloads.dump(ended._asdict())], {}, {}), "json"),
        options={"workflow": origin.workflow} if origin.workflow else {},
    )
