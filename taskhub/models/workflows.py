"""What ties tasks together. A task that stands alone has no row here."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField, UnicodeField


class Step(Model):
    """A task of a Celery workflow. It is planned at submit, and gets its Task row when its turn comes."""

    task_id = NameField(primary_key=True, max_length=255)
    workflow = NameField(max_length=36, db_index=True)
    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    depth = models.IntegerField(help_text="How many steps come before it.")
    position = models.IntegerField(help_text="Its order among those planned with it.")
    stopped_by = NameField(max_length=255, null=True, db_index=True, help_text="The task that kept it from running.")
    error = UnicodeField(null=True)


class Chord(Model):
    """A chord whose body has not been sent."""

    id = NameField(primary_key=True, max_length=255, help_text="The id of its header's group.")
    workflow = NameField(max_length=36, db_index=True)
    missing = models.IntegerField(help_text="How many members have yet to end.")
    stopped_by = NameField(max_length=255, null=True, db_index=True)


class Part(Model):
    """How a member of a chord ended. The result is a copy, since the member may be deleted before the last one ends."""

    pk = models.CompositePrimaryKey("chord", "task_id")
    chord = NameField(max_length=255)
    task_id = NameField(max_length=255)
    position = models.IntegerField()
    stopped_by = NameField(max_length=255, null=True, db_index=True)
    error = UnicodeField(null=True)
    result = UnicodeField(null=True)
    result_body = models.BinaryField(null=True)


class Dependency(Model):
    """An entry of a task's `dependsOn`."""

    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        BROKEN = "broken"  # the task was cancelled for it, and comes back if the one it needs is replayed

    pk = models.CompositePrimaryKey("task_id", "needs")
    task_id = NameField(max_length=255)
    needs = NameField(max_length=255, db_index=True)
    state = NameField(max_length=6, choices=State, db_index=True)


class Note(Model):
    """Something that Celery's result API knows about an id, and that a task's row has no column for."""

    class Kind(models.TextChoices):
        STATE = "state"  # from `update_state`
        CHILDREN = "children"
        IGNORED = "ignored"
        REVOKED = "revoked"  # before it was sent, or while it ran
        GROUP = "group"  # from `GroupResult.save`
        SHAPE = "shape"  # how the results of a chord's members nest

    pk = models.CompositePrimaryKey("subject", "kind")
    subject = NameField(max_length=255)
    kind = NameField(max_length=8, choices=Kind)
    at = MomentField(db_index=True)
    data = models.BinaryField()
