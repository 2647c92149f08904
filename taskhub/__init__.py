"""Durable background tasks for Django and Celery."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taskhub.backoff import Backoff as Backoff
    from taskhub.builtin.files import FileName as FileName
    from taskhub.builtin.files import save_file as save_file
    from taskhub.celery.context import current as current
    from taskhub.celery.declarations import schedule as schedule
    from taskhub.celery.declarations import subscribe as subscribe
    from taskhub.celery.decorator import task as task
    from taskhub.celery.install import install as install
    from taskhub.celery.messages import publish as publish
    from taskhub.dead_letter_policy import DeadLetterPolicy as DeadLetterPolicy
    from taskhub.errors import IdempotencyConflict as IdempotencyConflict
    from taskhub.errors import InvalidInput as InvalidInput
    from taskhub.errors import PermanentError as PermanentError
    from taskhub.errors import TaskCancelled as TaskCancelled
    from taskhub.transactions import atomic as atomic

__version__ = "0.1.0"

# Loaded on first use: a host imports this package before Django is set up, and the CLI must start quickly.
_PUBLIC = {
    "Backoff": "taskhub.backoff",
    "DeadLetterPolicy": "taskhub.dead_letter_policy",
    "FileName": "taskhub.builtin.files",
    "IdempotencyConflict": "taskhub.errors",
    "InvalidInput": "taskhub.errors",
    "PermanentError": "taskhub.errors",
    "TaskCancelled": "taskhub.errors",
    "atomic": "taskhub.transactions",
    "current": "taskhub.celery.context",
    "install": "taskhub.celery.install",
    "publish": "taskhub.celery.messages",
    "save_file": "taskhub.builtin.files",
    "schedule": "taskhub.celery.declarations",
    "subscribe": "taskhub.celery.declarations",
    "task": "taskhub.celery.decorator",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'taskhub' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_PUBLIC[name]), name)
    return value
