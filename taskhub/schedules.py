"""Managing schedules from Python. `taskhub.schedule` declares one in code instead."""

import json
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

from django.core.exceptions import ValidationError
from pydantic import Field
from pydantic_core import to_jsonable_python

from taskhub import clock, conf
from taskhub.celery import edits, submissions, types
from taskhub.celery.inputs import Input, Lower, Name
from taskhub.errors import InvalidInput, TaskhubError
from taskhub.models import DEFAULT_TENANT, WAITING
from taskhub.models.schedules import Schedule
from taskhub.rates import Rate
from taskhub.store import counts, db, payloads, queue_names, tenants, transitions
from taskhub.store.records import NewTask
from taskhub.timetable import Seconds, Timetable


class Settings(conf.Section):
    max_schedules: int = Field(default=100, ge=0)


class Timing(Input):
    cron: str | None = Field(default=None, max_length=255, description="Five fields, such as `0 6 * * mon-fri`.")
    every: Seconds | None = Field(default=None, description="Seconds, or a span such as `5m`, in place of `cron`.")
    timezone: Name | None = Field(default=None, description="The zone of `cron`. Default: UTC.")


class Fields(Timing):
    name: Name | None = None
    task: dict[str, Any] | None = Field(default=None, description="A submission, as for POST /api/tasks.")
    missed: Annotated[Literal["once", "skip", "all"], Lower] = "once"
    overlap: Annotated[Literal["allow", "skip"], Lower] = "allow"
    paused: bool = False


def preview(*, count: int = 5, after: datetime | None = None, **timing: Any) -> list[datetime]:
    """The next times, in UTC, of a `cron` in a `timezone`, or of `every`."""
    given = Timing.of(timing)
    return list(islice(Timetable.parse(given.cron, given.every, given.timezone).after(after or clock.utcnow()), count))


def get(name: str, *, tenant: str = DEFAULT_TENANT) -> Schedule:
    """Raises Schedule.DoesNotExist."""
    return Schedule.objects.get(tenant=tenant, name=name)


@db.transactional
def create(*, tenant: str = DEFAULT_TENANT, by_tenant: bool = False, **fields: Any) -> Schedule:
    """Takes the fields of `Fields`. `by_tenant` holds it to public types, and to the tenant's limits."""
    schedule = Schedule(tenant=tenants.get(tenant))
    tenants.lock(schedule.tenant_id)  # or two at once could take the same name, or the same room
    return assign(schedule, Fields.of(fields), by_tenant)


@db.transactional
def update(schedule: Schedule, *, by_tenant: bool = False, **fields: Any) -> Schedule:
    """Change the fields that are given, and return the schedule as it now is."""
    given, stored = Fields.of(fields), Schedule.objects.select_for_update().filter(id=schedule.id).first()
    if stored is None:
        raise TaskhubError(f"The schedule {schedule.name!r} has been deleted.")
    if given.model_fields_set == {"paused"}:  # whatever has become of its type
        stored.paused = given.paused
        stored.save()
        return stored
    _refuse_declared(stored)
    return assign(stored, given, by_tenant)


def pause(schedule: Schedule) -> Schedule:
    return update(schedule, paused=True)


def resume(schedule: Schedule) -> Schedule:
    """Go on from its next time. The runs that fell in the pause are not made up."""
    return update(schedule, paused=False)


def delete(schedule: Schedule) -> None:
    _refuse_declared(schedule)
    schedule.delete()


@db.transactional
def run_now(schedule: Schedule, *, actor: str = "python") -> str:
    """Submit its task once more, even while it is paused, and return the task's id. Its next runs stay as they were."""
    [task] = tasks_of(schedule, 1, actor)
    transitions.submit([task])
    Schedule.objects.filter(id=schedule.id).update(last_task_id=task.id)
    return task.id


def tasks_of(schedule: Schedule, runs: int, actor: str) -> list[NewTask]:
    """The tasks of some runs. A schedule that its tenant could have made is held to that tenant's rights and room."""
    tenant, limited = schedule.tenant, schedule.public and not schedule.declared
    if limited and runs and tenant.backlog is not None:
        by_status = counts.by_status(tenant.name)
        if sum(by_status[status] for status in WAITING) >= tenant.backlog:
            raise TaskhubError(f"The tenant {tenant.name!r} is at its limit of {tenant.backlog:,} waiting tasks.")
    tasks = [submissions.prepare(json.loads(schedule.task), tenant.name, actor, limited) for _ in range(runs)]
    if limited:
        queue_names.check(tenant.name, {task.queue for task in tasks})
    return tasks


def shown_task(schedule: Schedule, with_payload: bool = True) -> dict[str, Any]:
    """Its submission for people's eyes, with secret arguments masked: all of them, if the type is unknown here."""
    task: dict[str, Any] = json.loads(schedule.task)
    payload = task.pop("payload", {})
    if with_payload:
        kind = types.known().get(task["type"])
        secret = kind.declared.secret if kind else list(payload)
        task["payload"] = payloads.shown(payloads.dump(payload), payloads.dump({"secret": secret}))
    return task


def _refuse_declared(schedule: Schedule) -> None:
    if schedule.declared:
        raise TaskhubError(f"The schedule {schedule.name!r} is declared in code. Change it there, or pause it.")


def assign(schedule: Schedule, given: Fields, by_tenant: bool = False) -> Schedule:
    """Set the fields that were given, check the whole, and save it."""
    changed = given.model_fields_set
    timing = given if changed & {"cron", "every"} else schedule
    zone = given.timezone if "timezone" in changed else schedule.timezone
    schedule.cron, schedule.every, schedule.timezone = Timetable.parse(timing.cron, timing.every, zone)
    for field in changed & {"name", "missed", "overlap", "paused"}:
        setattr(schedule, field, getattr(given, field))
    if given.task is not None:
        schedule.task = payloads.encode(given.task, "task", 2 * conf.settings().max_payload_bytes, to_jsonable_python)
    for field in ("name", "task"):
        if not getattr(schedule, field):
            raise InvalidInput.of(field, "Field required.")
    if schedule.name == "preview":
        raise InvalidInput.of("name", "It is reserved, since /api/schedules/preview has another use.")
    if Schedule.objects.filter(tenant=schedule.tenant_id, name=schedule.name).exclude(id=schedule.id).exists():
        raise TaskhubError(f"There is a schedule named {schedule.name!r} already. Change it, or use another name.")
    check(schedule, public_only=by_tenant)
    if by_tenant:
        _check_limits(schedule)
    try:
        schedule.clean_fields(exclude=["tenant"])
    except ValidationError as error:
        raise InvalidInput.of_fields(error.message_dict) from None
    schedule.save()
    return schedule


def _check_limits(schedule: Schedule) -> None:
    """A tenant must not get by schedules what its rate would refuse it by submits."""
    others = Schedule.objects.filter(tenant=schedule.tenant_id, declared=False).exclude(id=schedule.id)
    timetables = [schedule.timetable, *map(Timetable._make, others.values_list(*Timetable._fields))]
    most, rate = Settings.get().max_schedules, schedule.tenant.rate
    if schedule._state.adding and len(timetables) > most:
        raise TaskhubError(f"A tenant may have {most} schedules. Delete one first.")
    if rate and sum(timetable.runs_per_second() for timetable in timetables) > Rate.parse(rate).per_second * 1.001:
        field = "cron" if schedule.cron else "every"
        raise InvalidInput.of(field, f"The tenant's schedules together would run more often than its rate of {rate}.")


def check(schedule: Schedule, public_only: bool = False) -> None:
    """Check a schedule's task as a submit would, and put it in its usual form. Raises InvalidInput."""
    try:
        task = json.loads(schedule.task)
    except (ValueError, RecursionError) as error:
        raise InvalidInput.of("task", f"It is not JSON: {error}.") from None
    try:
        given = submissions.parse(task)
        for field in task.keys() & {"runAt", "expiresAt", "idempotencyKey", "dependsOn"}:
            raise InvalidInput.of(field, "It would be the same for every run, so a schedule cannot have it.")
        kind = types.find(given.type, public_only)
        stored = json.loads(Schedule.objects.filter(id=schedule.id).values_list("task", flat=True).first() or "{}")
        before = stored.get("payload", {}) if stored.get("type") == kind.name else {}
        payload = edits.unmasked(kind.arguments.from_payload(given.payload), before, kind.declared.secret)
        task = {**task, "type": kind.name, "payload": payload}
        submissions.prepare(task, schedule.tenant_id, public_only=public_only)
    except InvalidInput as error:
        raise type(error).of_fields({f"task.{field}": problems for field, problems in error.fields.items()}) from None
    schedule.task, schedule.public = payloads.dump(task), kind.declared.public
