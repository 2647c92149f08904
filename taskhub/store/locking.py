"""Locking tasks and reading them in one statement, at a fifth of what the ORM takes to build it."""

from collections.abc import Callable, Sequence

from django.db.models import BooleanField

from taskhub import clock
from taskhub.models import Task
from taskhub.models.base import MomentField
from taskhub.store import db

_FIELDS = [field for field in Task._meta.fields if field.name not in ("payload", "body", "result", "result_body")]
_NAMES = [field.name for field in _FIELDS]
_CONVERTERS = {MomentField: clock.to_datetime, BooleanField: bool}
_CONVERSIONS = [(at, _CONVERTERS[type(field)]) for at, field in enumerate(_FIELDS) if type(field) in _CONVERTERS]
# By primary key alone: a condition on status could lead the server to lock along another index.
_SELECT = f"SELECT {', '.join(_NAMES)} FROM {{by_id}} WHERE id IN (...) ORDER BY id "


def lock(task_ids: Sequence[str], eligible: Callable[[Task], bool], wait: bool = True) -> list[Task]:
    """Lock these tasks, and return the eligible ones. Their payloads and results load on first use."""
    alias, tasks = db.connection().alias, []
    for row in db.query(_SELECT + ("{lock}" if wait else "{lock_free}"), ids=task_ids):
        values = list(row)
        for at, convert in _CONVERSIONS:
            if values[at] is not None:
                values[at] = convert(values[at])
        tasks.append(Task.from_db(alias, _NAMES, values))
    return [task for task in tasks if eligible(task)]
