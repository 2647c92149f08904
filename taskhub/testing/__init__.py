"""For users' tests: see what was submitted, and run it, with no broker, dispatcher or worker.

It all works on the rows of the test's own database, inside the test's transaction if there is one.
"""

import inspect
from datetime import timedelta
from typing import Any

from django.db.models import F, Min

from taskhub import clock
from taskhub.celery import types
from taskhub.errors import suggestion
from taskhub.models import WAITING, Task
from taskhub.store import transitions
from taskhub.testing.records import Record, call, listing
from taskhub.testing.worker import InlineWorker

__all__ = ["Record", "assert_not_submitted", "assert_submitted", "drain", "run", "submitted"]

__tracebackhide__ = __unittest = True  # a failure points at the test, for pytest and for unittest


def submitted(task: Any = None, /, **arguments: Any) -> list[Record]:
    """The tasks of a type (or of all) that have these arguments among theirs, oldest first, whatever their status."""
    if any(app.conf.task_always_eager for app in types.apps):
        raise AssertionError("With task_always_eager, tasks leave no record to look at. Turn it off for these tests.")
    rows = Task.objects.order_by("created_at", "id")
    records = map(Record, rows if task is None else rows.filter(type=_name(task)))
    return [record for record in records if not arguments or record.has(arguments)]


def assert_submitted(task: Any, /, **arguments: Any) -> Record:
    """Check that exactly one task of this type has these arguments among its own, and return it."""
    found = submitted(task, **arguments)
    if len(found) != 1:
        raise AssertionError(f"Expected one {_call(task, arguments)}, and found {len(found)}. {_all_submitted()}")
    return found[0]


def assert_not_submitted(task: Any = None, /, **arguments: Any) -> None:
    """Check that no task of this type (or of any) has these arguments."""
    if found := submitted(task, **arguments):
        raise AssertionError(f"Expected no {_call(task, arguments)}, and found:{listing(found)}")
    if task is not None:  # a misspelt type or parameter would pass for ever
        known = types.known()
        if (name := _name(task)) not in known:
            raise AssertionError(f"There is no task type {name!r}.{suggestion(name, known)}")
        inspect.signature(known[name].task.run).bind_partial(**arguments)


def run(task: Any, /) -> Record:
    """Run one attempt of a waiting task now, due or not, and return it as it then is. Takes a result, record or id."""
    task_id = getattr(task, "id", task)
    row = Task.objects.filter(id=task_id).first()
    if row is None or row.status not in WAITING or row.run_at is None:
        state = "does not exist" if row is None else f"is {row.status}" if row.run_at else "waits for other tasks"
        raise AssertionError(f"Task {task_id} {state}, so it cannot be run. {_all_submitted()}")
    with InlineWorker() as worker:
        return Record(worker.run(row))


def drain(advance: float | timedelta = 0, *, allow_dead: bool = False, limit: int = 1000) -> list[Record]:
    """Run every task that is due, or falls due while `advance` (seconds) passes, with its retries and follow-ups.

    Returns the tasks that ran, as they end up. Fails if one dies, unless `allow_dead`, or after `limit` attempts.
    """
    left = round((advance.total_seconds() if isinstance(advance, timedelta) else advance) * clock.SECOND)
    if left < 0:
        raise ValueError("Time cannot go back.")
    waiting = Task.objects.filter(status__in=WAITING)
    ran: list[str] = []
    with InlineWorker() as worker:
        while True:
            worker.keep_up()
            now = clock.utcnow()
            if expired := list(waiting.filter(expires_at__lte=now).values_list("id", flat=True)):
                transitions.expire(expired)
            elif row := waiting.filter(run_at__lte=now).order_by("-priority", "run_at", "id").first():
                if len(ran) == limit:
                    still = listing([Record(row) for row in waiting])
                    raise AssertionError(f"The limit of {limit} attempts is reached, and these still wait:{still}")
                ran.append(row.id)
                if (row := worker.run(row)).status == "dead" and not allow_dead:
                    dead = Record(row)
                    raise AssertionError(f"A task died (allow_dead=True accepts that): {dead}\n\n{dead.traceback}")
            elif left:
                # Time passes by bringing every waiting task's moments nearer, so no clock needs patching.
                soonest = waiting.aggregate(at=Min("run_at"))["at"]
                step = min(left, clock.to_micros(soonest) - clock.to_micros(now)) if soonest else left
                waiting.update(run_at=F("run_at") - step, expires_at=F("expires_at") - step)
                left -= step
            else:
                break
    rows = Task.objects.in_bulk(ran)
    return [Record(rows[task_id]) for task_id in dict.fromkeys(ran) if task_id in rows]


def _name(task: Any) -> str:
    """The type's name, from itself, a Celery task or a task of Django's framework."""
    name: str = task if isinstance(task, str) else getattr(task, "module_path", None) or task.name
    return name


def _call(task: Any, arguments: dict[str, Any]) -> str:
    return call("task" if task is None else _name(task), arguments)


def _all_submitted() -> str:
    records = submitted()
    return f"Submitted:{listing(records)}" if records else "Nothing was submitted."
