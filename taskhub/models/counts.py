"""What the dispatcher folds tasks into, so that nothing has to scan them."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField, UnicodeField


class Count(Model):
    """How many tasks of one lane are counted under one status."""

    pk = models.CompositePrimaryKey("status", "lane")
    status = NameField(max_length=9)
    lane = models.BigIntegerField()
    tenant = NameField(max_length=64, db_index=True)
    queue = NameField(max_length=200)
    type = NameField(max_length=255)
    priority = models.SmallIntegerField()
    n = models.BigIntegerField()


class Receipt(Model):
    """Tasks of one lane that succeeded together, and are yet to be moved from `queued` to `succeeded` in the counts."""

    status = NameField(max_length=9, db_default="succeeded")  # so that it can be read like a Count
    lane = models.BigIntegerField()
    tenant = NameField(max_length=64)
    queue = NameField(max_length=200)
    type = NameField(max_length=255)
    priority = models.SmallIntegerField()
    n = models.IntegerField()
    claim = models.BigIntegerField()
    started_at = MomentField()
    finished_at = MomentField()
    tasks = UnicodeField(help_text="JSON: when each was due, by its id.")


class Stat(Model):
    """A sum over one minute (counted from 1970) or, with minute 0, over all time. store/stats.py names them."""

    pk = models.CompositePrimaryKey("minute", "tenant", "type", "name")
    minute = models.IntegerField()
    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    name = NameField(max_length=32)
    n = models.BigIntegerField()


class Change(Model):
    """The tasks of one tally, as JSON `{tenant: [ids]}`. Only the leader writes here, so tailing by id is safe."""

    at = MomentField()
    tasks = UnicodeField()
