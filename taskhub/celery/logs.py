"""Log lines of running tasks: marked with the task, and kept with its attempt."""

import logging
import time

from taskhub.celery.context import running

# The audit log tells these better.
_NOT_KEPT = ("celery.app.trace", "taskhub.celery", "taskhub.store", "django.db.backends")


class TaskFilter(logging.Filter):
    """Gives each record `taskhub` (a dict, empty outside tasks) and `taskhub_text`, for formats to use."""

    def filter(self, record: logging.LogRecord) -> bool:
        attempt = running.get()
        facts = (
            {"task": attempt.row.id, "attempt": attempt.claim.attempt, "worker": attempt.claim.worker}
            if attempt
            else {}
        )
        record.taskhub = facts
        record.taskhub_text = "".join(f" {name}={value}" for name, value in facts.items())
        return True


class _Keeper(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        attempt = running.get()
        if attempt and not record.name.startswith(_NOT_KEPT):
            try:
                attempt.add_log(self.format(record) + "\n")
            except (TypeError, ValueError, OSError):  # not Exception: a time limit may be raised here
                self.handleError(record)


_formatter = logging.Formatter("%(asctime)s.%(msecs)03dZ %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S")
_formatter.converter = time.gmtime
_keeper = _Keeper()
_keeper.setFormatter(_formatter)


def keep() -> None:
    """Start keeping lines. A logger that does not propagate, such as Celery's task logger, needs its own handler."""
    for logger in (logging.root, *logging.root.manager.loggerDict.values()):
        if isinstance(logger, logging.Logger) and (logger is logging.root or not logger.propagate):
            logger.addHandler(_keeper)
