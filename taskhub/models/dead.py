"""The dead-letter queue, the replays and purges of it, and operators' policies for it."""

from django.db import models

from taskhub import clock
from taskhub.models.base import Model, MomentField, NameField, UnicodeField
from taskhub.models.cluster import Control


class DeadLetter(Model):
    """One row for each dead task, so that deaths can be grouped and filtered without touching the task table.

    A task that dies again gets a higher `id`, which tells its deaths apart whatever the machines' clocks say.
    """

    task_id = NameField(max_length=255, unique=True)
    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    queue = NameField(max_length=200)
    lane = models.BigIntegerField(default=0)
    cause = NameField(max_length=16)
    group = NameField(max_length=16, help_text="A fingerprint of the type and the error.")
    rounds = models.IntegerField(default=0, help_text="Replays by policy since a person last replayed it.")
    died_at = MomentField()

    class Meta:
        indexes = [
            models.Index(name="taskhub_dead_of_tenant", fields=["tenant", "id"]),
            models.Index(name="taskhub_dead_of_group", fields=["group", "tenant", "died_at"]),
            models.Index(name="taskhub_dead_of_lane", fields=["lane", "id"]),
            models.Index(name="taskhub_dead_due", fields=["lane", "rounds", "died_at"]),
        ]


class DeadLetterJob(Model):
    """A replay or purge. The dispatcher works through it, and it stays as the record of who asked."""

    class Action(models.TextChoices):
        REPLAY = "replay"
        PURGE = "purge"

    class Status(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        CANCELLED = "cancelled"

    id = NameField(primary_key=True, max_length=36)
    tenant = NameField(max_length=64, null=True, help_text="Empty if it spans every tenant.")
    action = NameField(max_length=6, choices=Action)
    status = NameField(max_length=9, choices=Status, default=Status.RUNNING)
    last_letter = models.BigIntegerField(help_text="It takes no dead letter with a higher id.")
    total = models.IntegerField()
    done = models.IntegerField(default=0)
    rate = NameField(max_length=32, default="")
    due_at = MomentField(default=clock.utcnow, help_text="When its rate allows the next task.")
    actor = NameField(max_length=255)
    cancelled_by = NameField(max_length=255, default="")
    created_at = MomentField(default=clock.utcnow)
    finished_at = MomentField(null=True, db_index=True)
    filters = UnicodeField(help_text="A JSON object.")


class DeadLetterRule(Model):
    """An operator's policy for a queue or a task type."""

    kind = NameField(max_length=8, choices=Control.Kind)
    name = NameField(max_length=255)
    policy = UnicodeField(help_text="A DeadLetterPolicy, as JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_dead_rule_once", fields=["kind", "name"])]
