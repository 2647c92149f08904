"""The transactions that end an attempt. Each holds its transition, and whatever Celery's canvas makes of it."""

from typing import TYPE_CHECKING, Any

from taskhub import clock, conf
from taskhub.celery import aftermath, canvas, codecs
from taskhub.celery.batches import Batch
from taskhub.models import Task
from taskhub.models.workflows import Note
from taskhub.store import audit, db, notes, payloads, transitions
from taskhub.store.records import Failure, Retry, Success

if TYPE_CHECKING:
    from taskhub.celery.attempt import Attempt

# The process of a dead task runs its errbacks, with the real exception. If it is killed first, a task that was stored
# with the death does so after this many leases.
_STANDBY_LEASES = 10


class Sequel:
    """What follows from a success. It is built beforehand, since that runs the user's routers and signal handlers."""

    def __init__(self, attempt: "Attempt", request: Any, value: Any, ignored: bool) -> None:
        self._attempt, self._request, self._ignored = attempt, request, ignored
        self._batch = attempt.next_batch(foreseen=True)
        task = attempt.kind.task
        self._result = None
        if not ignored:
            if request.chord:  # which gets the result even if the task's own row ignores it
                self._result = codecs.pack_result(attempt.kind, value, task.app.conf.result_serializer)
            inherits = task.app.conf.task_inherit_parent_priority
            priority = request.delivery_info["priority"] if inherits else None
            with self._batch.open():
                attempt.send_next(value, request.callbacks, request.chain, request.id, request.root_id, priority)

    @db.transactional
    def save(self, success: Success) -> int:
        attempt, request = self._attempt, self._request
        if not transitions.succeed(success, attempt.claim, attempt.row.watched):
            return 0
        if self._batch.tasks or self._batch.joining:
            self._batch.store()
        if request.children:
            children = payloads.dump([child.as_tuple() for child in request.children])
            if len(children) <= conf.settings().max_result_bytes:
                notes.write([request.id], Note.Kind.CHILDREN, children.encode())
        if self._ignored:
            notes.write([request.id], Note.Kind.IGNORED)
            attempt.workflow().stopped(request, codecs.revocation(f"Task {request.id} raised Ignore."))
        elif self._result:
            attempt.workflow().succeeded(canvas.member(request), *self._result)
        if len(request.chain or ()) < len(attempt.chain):
            attempt.workflow().cut_short(request, attempt.chain)
        return 1


@db.transactional
def replace(attempt: "Attempt", replacement: Batch) -> bool:
    row, report = attempt.row, attempt.report()
    if replacement.promises(row.id):
        status = transitions.step_aside(row.id, attempt.claim.id, report)
    else:  # the replacement came with an id of its own
        saved = transitions.succeed(Success(row.id, "null", None, report), attempt.claim, row.watched)
        status = "succeeded" if saved else None
    if status not in (None, "cancelled"):
        replacement.store()
    return status is not None


@db.transactional
def fail(attempt: "Attempt", failure: Failure, retry: Retry | None) -> tuple[str | None, str | None]:
    """Returns the new status, and the id of the task that stands by to run the errbacks."""
    row, request = attempt.row, attempt.kind.task.request
    if retry and notes.having([row.id], Note.Kind.REVOKED):
        transitions.cancel([row.id], "revoke")
    status = transitions.fail(row.id, attempt.claim.id, failure, retry, attempt.report())
    if status is None:  # this may be the repeat of a commit whose answer was lost
        return audit.status_after(row.id, attempt.claim.attempt, failure), None
    if status != "dead" or not attempt.traces_failure or "follows" not in attempt.policy.options:
        return status, None
    attempt.workflow().stopped(request, codecs.error_text(failure))
    if not request.errbacks:
        return status, None
    due = clock.after(_STANDBY_LEASES * conf.settings().lease_seconds)
    return status, transitions.submit([aftermath.of_row(Task.objects.get(id=row.id), row.queue, "", due)])[0].id
