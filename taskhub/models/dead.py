"""The dead-letter queue."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField


class DeadLetter(Model):
    """One row for each dead task, so that deaths can be grouped and filtered without touching the task table."""

    task_id = NameField(primary_key=True, max_length=255)
    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    queue = NameField(max_length=200)
    cause = NameField(max_length=16)
    group = NameField(max_length=16, help_text="A fingerprint of the type and the error.")
    died_at = MomentField()

    class Meta:
        indexes = [
            models.Index(name="taskhub_dead_of_tenant", fields=["tenant", "died_at"]),
            models.Index(name="taskhub_dead_of_group", fields=["group", "tenant", "died_at"]),
            models.Index(name="taskhub_dead_newest", fields=["died_at"]),
        ]
