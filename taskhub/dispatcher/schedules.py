"""Fires schedules. A run's task is inserted in the transaction that moves its schedule on, so each time fires once."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Length

from taskhub import clock, schedules
from taskhub.celery import declarations
from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.errors import TaskhubError
from taskhub.models import FINISHED, Task
from taskhub.models.schedules import Schedule
from taskhub.portions import portions
from taskhub.store import db, payloads, tenants, transitions

log = logging.getLogger(__name__)

# A run that is later than this was missed. A takeover or a restart takes less, and so leaves no gap.
GRACE = timedelta(seconds=60)
_RETRY = timedelta(seconds=10)
_BATCH = 100  # schedules that share a transaction, and runs that one schedule makes up for at a time


class _Due(NamedTuple):
    id: str
    name: str
    size: int


def fire_due(leadership: Leadership) -> bool:
    due = Schedule.objects.filter(wake_at__lte=clock.utcnow()).order_by("wake_at")
    found = [_Due._make(row) for row in due.values_list("id", "name", Length("task"))[:_BATCH]]
    made = sum(_fire_or_hold(leadership, portion) for portion in portions(found, attrgetter("size")))
    return max(len(found), made) >= _BATCH


def _fire_or_hold(leadership: Leadership, found: Sequence[_Due]) -> int:
    """Fire them together. If that fails, halve them until the one at fault is alone, and try that one later."""
    due = Schedule.objects.filter(id__in=[each.id for each in found], wake_at__lte=clock.utcnow())
    try:
        return leadership.transaction(partial(_fire, due))
    except (Deposed, *db.UNAVAILABLE):
        raise
    except Exception as error:
        if half := len(found) // 2:
            return _fire_or_hold(leadership, found[:half]) + _fire_or_hold(leadership, found[half:])
        unexpected = not isinstance(error, TaskhubError)
        log.warning("The schedule %r cannot fire: %s", found[0].name, error, exc_info=unexpected)
        held = {"error": payloads.storable(str(error), 1000), "wake_at": clock.utcnow() + _RETRY}
        leadership.transaction(partial(due.update, **held))
        return 0


def _fire(due: QuerySet[Schedule]) -> int:
    """Returns how many tasks they made."""
    now, made = clock.utcnow(), 0
    for schedule in due.select_for_update(skip_locked=True).prefetch_related("tenant").order_by("wake_at"):
        made += _move_on(schedule, now)
        if made >= _BATCH:  # some had many runs to make up for; the rest stay due
            break
    return made


def _move_on(schedule: Schedule, now: datetime) -> int:
    """Give a locked schedule its next time, and submit the runs that it has passed. Returns how many."""
    if schedule.next_run_at is None:
        return 0
    kept = times = _times(schedule, schedule.next_run_at, now)
    next_run_at = next(schedule.timetable.after(times[-1] if len(times) == _BATCH else now, schedule.next_run_at), None)
    if schedule.overlap == Schedule.Overlap.SKIP:
        unfinished = Task.objects.filter(id=schedule.last_task_id).exclude(status__in=FINISHED).exists()
        kept = [] if unfinished else times[-1:]
    tasks = schedules.tasks_of(schedule, len(kept), f"schedule:{schedule.name}")
    for task, time in zip(tasks, kept, strict=True):
        task.options["scheduledFor"] = time.isoformat()
        schedule.last_run_at, schedule.last_task_id = time, task.id
    if tasks:
        transitions.submit(tasks)  # at once, so that they count against the limits of the tenant's next schedule
    moments = [moment and clock.to_micros(moment) for moment in (next_run_at, next_run_at, schedule.last_run_at)]
    db.execute(
        "UPDATE taskhub_schedule SET next_run_at = %s, wake_at = %s, last_run_at = %s, last_task_id = %s, "
        "skipped = skipped + %s, error = '' WHERE id = %s",
        (*moments, schedule.last_task_id, len(times) - len(kept), schedule.id),
    )
    return len(tasks)


def _times(schedule: Schedule, first: datetime, now: datetime) -> list[datetime]:
    """The times to fire now, by the schedule's rule for missed runs."""
    drops_missed = first < now - GRACE and schedule.missed != Schedule.Missed.ALL
    timetable = schedule.timetable
    times = timetable.after(now - GRACE, first) if drops_missed else chain([first], timetable.after(first))
    due = list(islice(takewhile(lambda time: time <= now, times), _BATCH))
    return due or ([first] if schedule.missed == Schedule.Missed.ONCE else [])


class Declarer:
    """Makes the declared schedules in the database those of this dispatcher's code, once it leads."""

    __name__ = "declare_schedules"

    def __init__(self) -> None:
        self._epoch: int | None = None
        self._complaints: set[str] = set()

    def __call__(self, leadership: Leadership) -> bool:
        if self._epoch == (epoch := leadership.epoch):
            return False
        complaints = declare_all(leadership.transaction)
        for complaint in complaints - self._complaints:
            log.error(complaint)
        named = {(declared.tenant, declared.fields["name"]) for declared in declarations.schedules}
        stored = Schedule.objects.filter(declared=True).values_list("id", "tenant", "name")
        if gone := [row[0] for row in stored if row[1:] not in named]:
            leadership.transaction(Schedule.objects.filter(id__in=gone).delete)
        # What failed is tried again: its tenant may be created later.
        self._complaints, self._epoch = complaints, None if complaints else epoch
        return False


def declare_all(transaction: Callable[[Callable[[], None]], object]) -> set[str]:
    """Store each declared schedule in a `transaction` of its own. Returns why any was left out."""
    complaints, named = set(), dict[tuple[str, str], declarations.Declaration]()
    for declared in declarations.schedules:
        name = declared.fields["name"]
        try:
            first = named.setdefault((declared.tenant, name), declared)
            if (first.type, first.fields) != (declared.type, declared.fields):
                raise TaskhubError("Another schedule has that name.")
            transaction(partial(_declare, declared))
        except (Deposed, *db.UNAVAILABLE):
            raise
        except Exception as error:
            complaints.add(f"The schedule {name!r} of tenant {declared.tenant!r} is left out: {error}")
    return complaints


def _declare(declared: declarations.Declaration) -> None:
    tenant, name = tenants.get(declared.tenant), declared.fields["name"]
    schedule = Schedule.objects.select_for_update().filter(tenant=tenant, name=name).first() or Schedule(tenant=tenant)
    schedule.declared = True
    task = {**declared.fields["task"], "type": declared.type}
    schedules.assign(schedule, schedules.Fields.of({**declared.fields, "task": task}))


DUTIES = [Duty(Declarer(), 2), Duty(fire_due, 0.25)]
