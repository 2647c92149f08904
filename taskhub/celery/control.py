"""`app.control`. Tasks wait in the database, so that is where they are revoked."""

from collections.abc import Sequence
from typing import Any, NoReturn

from celery.app import control
from celery.utils.functional import maybe_list

from taskhub.celery.routing import Routing
from taskhub.models import WAITING
from taskhub.models.workflows import Note
from taskhub.store import db, notes, transitions


@db.transactional
def revoke(task_ids: Sequence[str], terminate: bool) -> None:
    """Cancel waiting tasks, and running ones with `terminate`. Others are stopped at their next send or retry."""
    for some in db.batches(sorted(task_ids)):
        statuses = dict(db.query("SELECT id, status FROM {by_id} WHERE id IN (...) ORDER BY id {lock}", ids=some))
        now = (*WAITING, "running") if terminate else WAITING
        cancelled = transitions.cancel([task_id for task_id, status in statuses.items() if status in now], "revoke")
        later = {task_id for task_id in some if statuses.get(task_id, "running") == "running"} - set(cancelled)
        notes.write(sorted(later), Note.Kind.REVOKED)


def _refuse(command: str, instead: str) -> NoReturn:
    raise NotImplementedError(f"control.{command} would have no effect on tasks that taskhub keeps. {instead}.")


class Control(control.Control):  # type: ignore[misc]
    def revoke(self, task_id: Any, destination: Any = None, terminate: bool = False, *args: Any, **options: Any) -> Any:
        if not self.app.conf.task_always_eager:
            revoke([str(each) for each in maybe_list(task_id)], terminate)
        if options.get("reply") or Routing.get().external_queues:
            return super().revoke(task_id, destination, terminate, *args, **options)
        return None

    def revoke_by_stamped_headers(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("revoke_by_stamped_headers", "Revoke them by id")

    def purge(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("purge", "Cancel them with `taskhub cancel` or in the admin")

    discard_all = purge

    def rate_limit(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("rate_limit", "Set the type's start rate in the admin, where it holds for all workers together")

    def time_limit(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("time_limit", "Set it on the task, or give it to apply_async")
