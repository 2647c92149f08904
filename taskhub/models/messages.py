"""Messages to and from other services."""

from django.db import models

from taskhub.models.base import Model, MomentField, NameField, UnicodeField


class Outbox(Model):
    """A message that is committed and not yet confirmed by the broker."""

    tenant = NameField(max_length=64)
    exchange = NameField(max_length=255)
    routing_key = NameField(max_length=255)
    message_id = NameField(max_length=255)
    content_type = NameField(max_length=255)
    created_at = MomentField()
    headers = UnicodeField(default="{}")
    body = models.BinaryField()
