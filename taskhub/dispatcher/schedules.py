"""Fires schedules. A run's task is inserted in the transaction that moves its schedule on, so each time fires once."""

import logging
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice, takewhile

from taskhub import clock, schedules
from taskhub.celery import declarations
from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.errors import TaskhubError
from taskhub.models import FINISHED, Task
from taskhub.models.schedules import Schedule
from taskhub.store import db, payloads, tenants, transitions

log = logging.getLogger(__name__)

# A run that is later than this was missed. A takeover or a restart takes less, and so leaves no gap.
GRACE = timedelta(seconds=60)
_RETRY = timedelta(seconds=10)
_BATCH = 100


def fire_due(leadership: Leadership) -> bool:
    due = Schedule.objects.filter(wake_at__lte=clock.utcnow()).order_by("wake_at")
    found = list(due.values_list("id", "name")[:_BATCH])
    for schedule_id, name in found:
        try:
            leadership.transaction(partial(_fire, schedule_id))
        except (Deposed, *db.UNAVAILABLE):
            raise
        except Exception as error:
            log.warning("The schedule %r cannot fire: %s", name, error, exc_info=not isinstance(error, TaskhubError))
            held = {"error": payloads.storable(str(error), 1000), "wake_at": clock.utcnow() + _RETRY}
            leadership.transaction(partial(due.filter(id=schedule_id).update, **held))
    return len(found) == _BATCH


def _fire(schedule_id: str) -> None:
    now = clock.utcnow()
    schedule = Schedule.objects.select_for_update(skip_locked=True).filter(id=schedule_id, wake_at__lte=now).first()
    if schedule is None or schedule.next_run_at is None:
        return
    times = _due(schedule, schedule.next_run_at, now)
    next_run_at = next(schedule.timetable.after(times[-1] if len(times) == _BATCH else now, schedule.next_run_at), None)
    changes = {"next_run_at": next_run_at, "wake_at": next_run_at, "error": ""}
    kept = times
    if schedule.overlap == Schedule.Overlap.SKIP:
        unfinished = Task.objects.filter(id=schedule.last_task_id).exclude(status__in=FINISHED).exists()
        kept = [] if unfinished else times[-1:]
    tasks = schedules.tasks_of(schedule, len(kept), f"schedule:{schedule.name}")
    for task, time in zip(tasks, kept, strict=True):
        task.options["scheduledFor"] = time.isoformat()
    if tasks:
        transitions.submit(tasks)
        changes |= {"last_run_at": kept[-1], "last_task_id": tasks[-1].id}
    Schedule.objects.filter(id=schedule.id).update(skipped=schedule.skipped + len(times) - len(kept), **changes)


def _due(schedule: Schedule, first: datetime, now: datetime) -> list[datetime]:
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
        complaints, named = set(), dict[tuple[str, str], declarations.Declaration]()
        for declared in declarations.schedules:
            name = declared.fields["name"]
            try:
                first = named.setdefault((declared.tenant, name), declared)
                if (first.type, first.fields) != (declared.type, declared.fields):
                    raise TaskhubError("Another schedule has that name.")
                leadership.transaction(partial(_declare, declared))
            except (Deposed, *db.UNAVAILABLE):
                raise
            except Exception as error:
                complaints.add(f"The schedule {name!r} of tenant {declared.tenant!r} is left out: {error}")
        for complaint in complaints - self._complaints:
            log.error(complaint)
        stored = Schedule.objects.filter(declared=True).values_list("id", "tenant", "name")
        if gone := [row[0] for row in stored if row[1:] not in named]:
            leadership.transaction(Schedule.objects.filter(id__in=gone).delete)
        # What failed is tried again: its tenant may be created later.
        self._complaints, self._epoch = complaints, None if complaints else epoch
        return False


def _declare(declared: declarations.Declaration) -> None:
    tenant, name = tenants.get(declared.tenant), declared.fields["name"]
    schedule = Schedule.objects.select_for_update().filter(tenant=tenant, name=name).first() or Schedule(tenant=tenant)
    schedule.declared = True
    task = {**declared.fields["task"], "type": declared.type}
    schedules.assign(schedule, schedules.Fields.of({**declared.fields, "task": task}))


DUTIES = [Duty(Declarer(), 2), Duty(fire_due, 0.25)]
