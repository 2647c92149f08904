"""What a task can know and say about itself while it runs."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taskhub.celery.attempt import Attempt

running: ContextVar["Attempt | None"] = ContextVar("taskhub_running", default=None)


class Current:
    """The running task."""

    def __init__(self, attempt: "Attempt") -> None:
        self._attempt = attempt
        self.id: str = attempt.row.id  # the same in every attempt: use it to deduplicate outside effects
        self.type: str = attempt.row.type
        self.tenant: str = attempt.row.tenant
        self.attempt: int = attempt.claim.attempt
        self.worker: str = attempt.claim.worker

    @property
    def cancelled(self) -> bool:
        """Whether it was asked to stop. For the threads pool, where no exception can be raised in a task."""
        return self._attempt.slot.cancelled(self.id)

    def progress(self, done: float, total: float | None = None, message: str | None = None, **more: Any) -> None:
        """Report progress. Cheap to call often, and seen within a second, unless an atomic task holds SQLite."""
        self._attempt.set_progress({"done": done, "total": total, "message": message, **more})


def current() -> Current:
    attempt = running.get()
    if attempt is None:
        raise RuntimeError("taskhub.current() was called outside a task that taskhub is running.")
    return Current(attempt)
