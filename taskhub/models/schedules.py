"""Schedules: a submission, and when to make it."""

import uuid
from datetime import datetime
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models, transaction

from taskhub import clock, conf
from taskhub.errors import InvalidInput
from taskhub.models.base import Model, MomentField, NameField, UnicodeField
from taskhub.models.tenants import DEFAULT_TENANT, Tenant
from taskhub.timetable import Timetable

_schedule_name = RegexValidator(r"\A\w[\w .:@+-]*\Z", "Use letters, digits, spaces and ._-:@+, starting with a letter.")
_KEPT_BY_DISPATCHER = ("next_run_at", "last_run_at", "last_task_id", "skipped")


def new_id() -> str:
    return str(uuid.uuid4())


class Schedule(Model):
    """`clean` checks the timetable. `taskhub.schedules.check` also checks the task, and belongs before every save."""

    class Missed(models.TextChoices):
        ONCE = "once"
        SKIP = "skip"
        ALL = "all"

    class Overlap(models.TextChoices):
        ALLOW = "allow"
        SKIP = "skip"

    id = NameField(primary_key=True, max_length=36, default=new_id, editable=False)
    tenant = models.ForeignKey(Tenant, default=DEFAULT_TENANT, on_delete=models.CASCADE, related_name="schedules")
    name = NameField(max_length=200, validators=[_schedule_name])
    cron = NameField(max_length=255, blank=True, default="", help_text="Five fields, such as 0 6 * * mon-fri.")
    every = models.PositiveIntegerField(null=True, blank=True, help_text="Seconds between runs, in place of cron.")
    timezone = NameField(max_length=64, default="UTC")
    task = UnicodeField(help_text='A submission in JSON, such as {"type": "add", "payload": {"a": 1, "b": 2}}.')
    missed = NameField(
        max_length=4, choices=Missed, default=Missed.ONCE, help_text="What to do about runs over a minute late."
    )
    overlap = NameField(
        max_length=5, choices=Overlap, default=Overlap.ALLOW, help_text="What to do while the last run is unfinished."
    )
    paused = models.BooleanField(default=False)

    declared = models.BooleanField(default=False, editable=False, help_text="It comes from code.")
    public = models.BooleanField(default=False, editable=False, help_text="Its type was public when it was saved.")
    created_at = MomentField(default=clock.utcnow, editable=False)
    next_run_at = MomentField(null=True, editable=False)
    wake_at = MomentField(null=True, editable=False, db_index=True, help_text="Later than the next run after an error.")
    last_run_at = MomentField(null=True, editable=False)
    last_task_id = NameField(max_length=255, default="", editable=False)
    skipped = models.IntegerField(default=0, editable=False, help_text="Runs left out because of overlap.")
    error = UnicodeField(default="", editable=False, help_text="Why its next run is overdue.")

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_schedule_once", fields=["tenant", "name"])]

    def __str__(self) -> str:
        return self.name

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.cron, self.every, self.timezone)

    def next_runs(self, count: int = 5) -> list[datetime]:
        return [] if self.paused else list(islice(self.timetable.after(clock.utcnow(), self.next_run_at), count))

    def clean(self) -> None:
        try:
            self.cron, self.every, self.timezone = Timetable.parse(self.cron, self.every, self.timezone)
        except InvalidInput as error:
            raise ValidationError(dict(error.fields)) from None

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic(conf.settings().database):
            # The dispatcher may have fired it since it was read, and writing that back would fire it again.
            stored = Schedule.objects.select_for_update().filter(id=self.id).first()
            for field in _KEPT_BY_DISPATCHER if stored else ():
                setattr(self, field, getattr(stored, field))
            if self.paused:
                self.next_run_at = None
            elif not stored or stored.paused or stored.timetable != self.timetable:
                now = clock.utcnow()
                self.next_run_at = next(self.timetable.after(max(now, self.last_run_at or now)), None)
            self.wake_at, self.error = self.next_run_at, ""
            super().save(*args, **kwargs)
