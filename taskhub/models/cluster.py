"""The processes that hold leases, and operators' controls over them. Times here are by the database's clock."""

from django.db import models

from taskhub import clock
from taskhub.models.base import Model, MomentField, NameField, UnicodeField, validate_rate


class Worker(Model):
    """A worker's lease. Deleting the row ends it."""

    id = models.BigIntegerField(primary_key=True, help_text="New at each registration.")
    name = NameField(max_length=255)
    slots = models.IntegerField(help_text="How many tasks it can run at once: its autoscale maximum.")
    processes = models.IntegerField(default=0)
    consuming = models.BooleanField(default=False, help_text="It is connected to the broker and not shutting down.")
    started_at = MomentField(default=clock.utcnow)
    seen_at = MomentField()
    queues = UnicodeField(help_text="A JSON list.")
    types = UnicodeField(help_text="A JSON object: each type that it knows, with the limits declared in its code.")

    def __str__(self) -> str:
        return self.name


class Leader(Model):
    """The dispatcher's lease: one row."""

    id = models.IntegerField(primary_key=True)
    epoch = models.BigIntegerField(default=0)
    name = NameField(max_length=255, default="")
    seen_at = MomentField(null=True)
    broker_up = models.BooleanField(default=False)
    limits_revision = models.BigIntegerField(default=0, help_text="Raised when a pause or a limit changes.")


class Term(Model):
    """The leader's epoch again, in a row of its own: the leader's transactions lock it, and renewals need not wait."""

    id = models.IntegerField(primary_key=True)
    epoch = models.BigIntegerField()


class Control(Model):
    """An operator's pause or limit on a queue or a task type. A limit here overrides the one in the type's code."""

    class Kind(models.TextChoices):
        QUEUE = "queue"
        TYPE = "type"

    kind = NameField(max_length=8, choices=Kind)
    name = NameField(max_length=255)
    paused = models.BooleanField(default=False)
    concurrency = models.PositiveIntegerField(null=True, blank=True)
    start_rate = NameField(max_length=32, blank=True, default="", validators=[validate_rate])

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_control_once", fields=["kind", "name"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
