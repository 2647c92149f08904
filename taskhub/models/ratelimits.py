"""What the API processes count together."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField


class RateWindow(Model):
    """How much of one limit has been used in one fixed window."""

    name = NameField(primary_key=True, max_length=128)
    used = models.BigIntegerField()
    ends_at = MomentField(db_index=True)
