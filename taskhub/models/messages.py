"""Messages to and from other services."""

from django.db import models

from taskhub import clock
from taskhub.models.base import Model, MomentField, NameField, UnicodeField
from taskhub.models.tenants import Tenant


class Envelope(Model):
    tenant = NameField(max_length=64)
    exchange = NameField(max_length=255)
    routing_key = NameField(max_length=255)
    message_id = NameField(max_length=255)
    content_type = NameField(max_length=255)
    created_at = MomentField(default=clock.utcnow)
    headers = UnicodeField(default="{}")
    body = models.BinaryField()

    class Meta:
        abstract = True


class Outbox(Envelope):
    """A message that is committed and not yet confirmed by the broker."""

    refusals = models.IntegerField(default=0)
    retry_at = models.BigIntegerField(default=0, help_text="After a refusal, when to try again, in microseconds.")

    class Meta:
        indexes = [models.Index(name="taskhub_outbox_turn", fields=["exchange", "retry_at", "id"])]


class KeptMessage(Envelope):
    """A message that got nowhere. It stays until someone retries or purges it."""

    class Reason(models.TextChoices):
        UNROUTABLE = "unroutable"  # outgoing: no queue is bound to it
        REFUSED = "refused"  # outgoing: the broker would not take it
        INVALID = "invalid"  # incoming: it cannot become a task

    reason = NameField(max_length=10, choices=Reason)
    size = models.BigIntegerField(help_text="Of the whole body, in bytes. Only the start of a huge one is kept.")
    type = NameField(max_length=255, default="", help_text="For an incoming message, the type that it was meant for.")
    detail = UnicodeField()

    class Meta:
        indexes = [
            models.Index(name="taskhub_kept_of_tenant", fields=["tenant", "id"]),
            models.Index(name="taskhub_kept_counted", fields=["reason", "exchange", "tenant"]),
        ]


class Subscription(Model):
    """Turns the messages of an exchange into tasks of one type, through a queue of its own."""

    tenant = NameField(max_length=64)
    type = NameField(max_length=255)
    exchange = NameField(max_length=255)
    keys = models.JSONField(default=list, help_text="Routing patterns. With none, it is being drained and removed.")
    bound = models.JSONField(default=list, help_text="The patterns that the broker is known to have.")
    into = NameField(max_length=255, default="", help_text="The parameter that takes the whole body, if any.")
    declared = models.BooleanField(default=False, help_text="It comes from code.")
    error = UnicodeField(default="", help_text="Why the broker refused it.")

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_subscribed_once", fields=["exchange", "type", "tenant"])]

    def __str__(self) -> str:
        return f"{self.type} from {self.exchange}"


class Grant(Model):
    """Lets a tenant publish to an exchange over HTTP."""

    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="grants")
    exchange = NameField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(name="taskhub_grant_once", fields=["tenant", "exchange"])]

    def __str__(self) -> str:
        return f"{self.tenant_id} to {self.exchange}"
