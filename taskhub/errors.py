"""The exceptions that taskhub raises, and those that tasks may raise or catch."""

from collections.abc import Iterable
from difflib import get_close_matches


class TaskhubError(Exception):
    """A refusal whose message is meant for the caller."""


class InvalidInput(TaskhubError, ValueError):
    """Input that cannot be accepted. `fields` maps each field at fault to its problems."""

    def __init__(self, message: str, fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {}

    @classmethod
    def of(cls, field: str, problem: str) -> "InvalidInput":
        return cls.of_fields({field: [problem]})

    @classmethod
    def of_fields(cls, fields: dict[str, list[str]]) -> "InvalidInput":
        return cls(" ".join(f"{field}: {' '.join(problems)}" for field, problems in fields.items()), fields)


class TooLarge(InvalidInput):
    """Input past a size limit."""


class IdempotencyConflict(TaskhubError):
    """An idempotency key came again with another type or payload."""

    def __init__(self, key: str, task_id: str) -> None:
        super().__init__(key, task_id)
        self.key = key
        self.task_id = task_id

    def __str__(self) -> str:
        return f"The idempotency key {self.key!r} was used for task {self.task_id}, with another type or payload."


class PermanentError(Exception):
    """Raise this in a task that retrying cannot help: the task becomes dead at once."""


class TaskCancelled(BaseException):
    """Raised inside a running task that was cancelled. Like KeyboardInterrupt, it passes `except Exception`."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, to append to an error; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name[:100].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
