"""A task and its history. These tables are hot, so they have no foreign keys."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField, UnicodeField


class Status(models.TextChoices):
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    SUCCEEDED = "succeeded"
    DEAD = "dead"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


WAITING = ("scheduled", "queued", "retrying")
FINISHED = ("succeeded", "dead", "cancelled", "expired")
REPLAYABLE = ("dead", "cancelled", "expired")


class Stage:
    """Where the dispatcher has filed a row. Transitions put it back in CHANGED, which is all that it has to watch."""

    CHANGED = 0
    SENT = 1  # in the broker, or running
    READY = 2
    PARKED = 3  # waiting for a time, or for other tasks
    FINISHED = 4
    DEAD = 5


class Task(Model):
    id = NameField(primary_key=True, max_length=255)
    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    queue = NameField(max_length=200)
    priority = models.SmallIntegerField()
    status = NameField(max_length=9, choices=Status)
    attempts = models.IntegerField(db_default=0)
    retries = models.IntegerField(db_default=0, help_text="Retries spent since it was submitted or replayed.")
    max_retries = models.IntegerField(null=True)
    cancel_requested = models.BooleanField(db_default=False)
    watched = models.BooleanField(db_default=False, help_text="Something follows from its success.")
    actor = NameField(max_length=255, help_text="Who submitted it.")

    created_at = MomentField()
    run_at = MomentField(null=True, help_text="When it is due; empty while it waits for other tasks.")
    expires_at = MomentField(null=True)
    started_at = MomentField(null=True)
    finished_at = MomentField(null=True)

    # The dispatcher's filing; see store/tally.py.
    stage = models.SmallIntegerField(db_default=Stage.CHANGED)
    lane = models.BigIntegerField(help_text="A hash of queue, tenant, type and priority.")
    place = MomentField(help_text="Its order within stage and lane.")
    wake_at = MomentField(null=True)
    counted = NameField(max_length=9, db_default="", help_text="The status under which the counts hold it.")
    listed = NameField(
        max_length=9,
        db_default="queued",
        help_text="Its status when last filed. Indexed, where `status` would cost more.",
    )

    # The latest message and attempt. Not null, so that setting them does not grow the row.
    token = models.BigIntegerField(db_default=0)
    claim = models.BigIntegerField(db_default=0)
    reruns = models.IntegerField(
        db_default=0, help_text="An interrupted attempt is retried while retries are below this."
    )
    worker_id = models.BigIntegerField(db_default=0)
    worker = NameField(max_length=255, db_default="")
    room = NameField(
        max_length=64, db_default=" " * 64, help_text="Emptied by the claim, so that MySQL need not split a full page."
    )

    # Large values come last, where SQLite need not step over them.
    codec = NameField(max_length=64, help_text="The serializer; empty for JSON that is checked against annotations.")
    positional = models.IntegerField(help_text="How many of the payload's first entries are positional arguments.")
    idempotency_key = UnicodeField(null=True)
    options = UnicodeField(null=True)
    progress = UnicodeField(null=True)
    error = UnicodeField(null=True)
    payload = UnicodeField()
    body = models.BinaryField(null=True, help_text="Celery's message body, where the payload is only a preview.")
    result = UnicodeField(null=True)
    result_body = models.BinaryField(null=True, help_text="The serialized result, where `result` is only a preview.")

    class Meta:
        indexes = [
            models.Index(name="taskhub_task_lane", fields=["stage", "lane", "place", "id"]),
            models.Index(name="taskhub_task_wake", fields=["wake_at"]),
            models.Index(name="taskhub_task_newest", fields=["created_at"]),
            models.Index(name="taskhub_task_of_tenant", fields=["tenant", "created_at", "id"]),
            models.Index(name="taskhub_task_of_status", fields=["listed", "tenant", "created_at"]),
            models.Index(name="taskhub_task_of_type", fields=["type", "tenant", "created_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.id}"

    @property
    def stepped_aside(self) -> bool:
        """It replaced itself with other tasks, and its id is kept for the last of them."""
        return self.run_at is None and self.attempts > 0


class Attempt(Model):
    """An attempt that ended without success. A running or successful one is told from the task's own columns."""

    task_id = NameField(max_length=255)
    number = models.IntegerField()
    worker = NameField(max_length=255)
    started_at = MomentField()
    finished_at = MomentField()
    error = UnicodeField()
    traceback = UnicodeField()

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_attempt_once", fields=["task_id", "number"])]


class Event(Model):
    """A line of the audit log that cannot be told from the task's columns or attempts."""

    task_id = NameField(max_length=255, db_index=True)
    event = NameField(max_length=32)
    at = MomentField()
    attempt = models.IntegerField()
    actor = NameField(max_length=255)
    detail = UnicodeField(null=True)


class Log(Model):
    """What one attempt logged."""

    pk = models.CompositePrimaryKey("task_id", "attempt")
    task_id = NameField(max_length=255)
    attempt = models.IntegerField()
    text = UnicodeField()


class IdempotencyKey(Model):
    digest = NameField(primary_key=True, max_length=64, help_text="SHA-256 of the tenant and the key.")
    fingerprint = NameField(max_length=64, help_text="SHA-256 of the type and the payload.")
    task_id = NameField(max_length=255)
    forget_at = MomentField(null=True, db_index=True, help_text="Set once the task is deleted.")
