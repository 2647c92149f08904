"""A task as `AsyncResult` shows it."""

from typing import Any

from celery import Celery, states
from celery.exceptions import TaskRevokedError

from taskhub import clock
from taskhub.celery import codecs, types
from taskhub.models import Attempt, Task
from taskhub.models.workflows import Note, Step
from taskhub.store import notes, payloads


def read(app: Celery, task_id: str) -> dict[str, Any] | None:
    """None if the database knows nothing of this id."""
    rows = Task.objects.filter(id=task_id)
    task = (rows if app.conf.result_extended else rows.defer("payload", "body")).first()
    noted = notes.read(task_id)
    meta = {"task_id": task_id, "status": states.PENDING, "result": None, "traceback": None, "children": []}
    if task is None or task.stepped_aside:
        if error := Step.objects.filter(task_id=task_id).values_list("error", flat=True).first():
            exception = codecs.unpack_error(app, error)
            status = states.REVOKED if isinstance(exception, TaskRevokedError) else states.FAILURE
            return meta | {"status": status, "result": exception}
        if Note.Kind.REVOKED in noted:
            return meta | {"status": states.REVOKED, "result": TaskRevokedError("revoked")}
    if task:
        meta |= _facts(app, task) | ({} if Note.Kind.IGNORED in noted else _state(app, task))
    if children := noted.get(Note.Kind.CHILDREN):
        meta["children"] = payloads.load(children.data.decode())
    if (custom := noted.get(Note.Kind.STATE)) and (
        task is None or _stands(task, custom.at, Note.Kind.IGNORED in noted)
    ):
        return meta | dict(app.backend.meta_from_decoded(codecs.unpack_result(app, None, custom.data)))
    return meta if task else None


def _stands(task: Task, noted_at: int, ignored: bool) -> bool:
    """A state that the task gave itself holds until the row has newer news."""
    news = (task.started_at or task.created_at, None if ignored else task.finished_at)
    between_attempts = task.attempts and task.status in ("retrying", "queued")
    return not between_attempts and all(noted_at >= clock.to_micros(moment) for moment in news if moment)


def _facts(app: Celery, task: Task) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "name": task.type,
        "worker": task.worker or None,
        "retries": task.retries,
        "queue": task.queue,
    }
    if app.conf.result_extended:
        facts["args"], facts["kwargs"], _ = codecs.unpack_message(app, task.payload, task.positional, task.body)
    return facts | {"date_done": task.finished_at}


def _state(app: Celery, task: Task) -> dict[str, Any]:
    if task.status == "succeeded":
        return {"status": states.SUCCESS, "result": codecs.unpack_result(app, task.result, task.result_body)}
    if task.status in ("cancelled", "expired"):
        reason = "terminated" if task.cancel_requested else task.status.replace("cancelled", "revoked")
        return {"status": states.REVOKED, "result": TaskRevokedError(reason)}
    if task.status == "running" and _tracks_start(app, task):
        return {"status": states.STARTED, "result": {"hostname": task.worker}}
    if task.status == "dead" or (task.error and task.retries and not task.stepped_aside):
        attempts = Attempt.objects.filter(task_id=task.id).order_by("-number")
        return {
            "status": states.FAILURE if task.status == "dead" else states.RETRY,
            "result": codecs.unpack_error(app, task.error),
            "traceback": attempts.values_list("traceback", flat=True).first(),
        }
    return {}


def _tracks_start(app: Celery, task: Task) -> bool:
    known = app.tasks.get(task.type)
    return bool(app.conf.task_track_started if known is None else known.track_started or types.of(known).native)
