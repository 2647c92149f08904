"""What tasks leave behind for their tenant, and the secret that signs its webhooks."""

from django.db import models

from taskhub import clock
from taskhub.models.base import Model, MomentField, NameField, UnicodeField
from taskhub.models.tenants import Tenant


class StoredFile(Model):
    task_id = NameField(max_length=255, null=True, db_index=True, help_text="Empty once it is due for removal.")
    name = NameField(max_length=200)
    path = NameField(max_length=255, help_text="Where the storage keeps it. No part of it comes from the name.")
    size = models.BigIntegerField(null=True, help_text="Empty until it is written whole.")
    content_type = NameField(max_length=255)
    created_at = MomentField(default=clock.utcnow)


class FeedEntry(Model):
    """A notification that had no URL."""

    task_id = NameField(primary_key=True, max_length=255)
    tenant = NameField(max_length=64)
    created_at = MomentField(db_index=True)
    content = UnicodeField()

    class Meta:
        indexes = [models.Index(name="taskhub_feed_of_tenant", fields=["tenant", "created_at", "task_id"])]


class WebhookSecret(Model):
    tenant = models.OneToOneField(Tenant, primary_key=True, on_delete=models.CASCADE, related_name="+")
    secret = NameField(max_length=64)
    previous = NameField(max_length=64, default="")
    previous_expires_at = MomentField(null=True)
