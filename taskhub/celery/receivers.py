"""What Celery's side does when a task finishes, comes back or is deleted, in whichever process that happens."""

from collections.abc import Sequence
from typing import Any

from celery import Celery
from celery import signals as celery_signals
from celery.app.trace import task_has_custom
from django.dispatch import receiver

from taskhub.celery import aftermath, checks, types  # noqa: F401
from taskhub.celery.context import running
from taskhub.celery.install import SETTLE, keeps_results
from taskhub.models import Task
from taskhub.models.workflows import Note, Step
from taskhub.store import db, notes, payloads, signals, transitions, workflows
from taskhub.store.workflows import Planned


@receiver(signals.finished)
def _settle_later(tasks: Sequence[Task], **_: Any) -> None:
    attempt, owed = running.get(), []
    for task in tasks:
        if task.status == "succeeded" or task.type == SETTLE:
            continue
        if task.stepped_aside:  # its replacement is cancelled when its turn comes
            if not Step.objects.filter(task_id=task.id, error__isnull=False).exists():
                notes.write([task.id], Note.Kind.REVOKED)
        elif not (attempt and attempt.traces_failure and (attempt.row.id, "dead") == (task.id, task.status)):
            owed += [task.id] if _leaves_work(task) else []
    for some in db.batches(owed, 100):
        # The queue of a task that never started may have no worker, which may be why it did not.
        later = [
            aftermath.of_row(task, task.queue if task.attempts else _app(task).conf.task_default_queue, task.status)
            for task in Task.objects.filter(id__in=some)
        ]
        transitions.submit(later)
        for new in later:
            if workflow := new.options.get("workflow"):  # which must outlive the ended task, if that is being deleted
                workflows.plan(workflow, [Planned(new.id, new.tenant, SETTLE, 0)])


def _app(task: Task) -> Celery:
    return next((app for app in types.apps if task.type in app._tasks), types.apps[0])


def _leaves_work(task: Task) -> bool:
    if not types.apps:
        return False
    app = _app(task)
    if "follows" in (payloads.load(task.options) or {}) or keeps_results(app):
        return True
    if task.status != "dead":
        return bool(celery_signals.task_revoked.receivers)
    known = app._tasks.get(task.type)
    hooked = known is not None and any(task_has_custom(known, hook) for hook in ("on_failure", "after_return"))
    return hooked or bool(celery_signals.task_failure.receivers)


@receiver(signals.replayed)
def _resume(tasks: Sequence[Task], **_: Any) -> None:
    notes.remove([task.id for task in tasks], Note.Kind.REVOKED)
    steps = [task.id for task in tasks if "workflow" in (payloads.load(task.options) or {})]
    if steps and (replaced := transitions.block_again(workflows.stepped_aside(workflows.resume(steps)))):
        signals.replayed.send(Task, tasks=list(Task.objects.filter(id__in=replaced)))


@receiver(signals.deleted)
def _forget(task_ids: Sequence[str], **_: Any) -> None:
    notes.remove(task_ids)
    workflows.forget(task_ids)
