"""Who owns tasks, and who may act for them."""

from django.conf import settings
from django.core.validators import RegexValidator
from django.db import models

from taskhub import clock
from taskhub.models.base import Model, MomentField, NameField, validate_rate

DEFAULT_TENANT = "default"

_tenant_name = RegexValidator(
    r"\A[a-z0-9][a-z0-9_.-]*\Z", "Use lower-case letters, digits, '-', '_' and '.', starting with a letter or digit."
)


class Tenant(Model):
    name = NameField(primary_key=True, max_length=64, validators=[_tenant_name])
    rate = NameField(
        max_length=32, blank=True, default="", validators=[validate_rate], help_text="Submits over HTTP, such as 10/m."
    )
    start_rate = NameField(
        max_length=32, blank=True, default="", validators=[validate_rate], help_text="Starts, such as 5/s."
    )
    concurrency = models.PositiveIntegerField(null=True, blank=True, help_text="Most tasks running at once.")
    backlog = models.PositiveIntegerField(null=True, blank=True, help_text="Most tasks waiting.")
    paused = models.BooleanField(default=False)
    created_at = MomentField(default=clock.utcnow, editable=False)

    class Meta:
        permissions = [("operate", "Can operate taskhub, for every tenant")]

    def __str__(self) -> str:
        return self.name


class ApiKey(Model):
    class Role(models.TextChoices):
        TENANT = "tenant"
        OPERATOR = "operator"
        METRICS = "metrics"

    prefix = NameField(max_length=16, unique=True, editable=False, help_text="The key's start, by which it is named.")
    digest = NameField(max_length=64, unique=True, editable=False, help_text="SHA-256; the key itself is not kept.")
    role = NameField(max_length=8, choices=Role, default=Role.TENANT)
    tenant = models.ForeignKey(Tenant, null=True, blank=True, on_delete=models.CASCADE, related_name="keys")
    label = NameField(max_length=100, blank=True, default="")
    created_at = MomentField(default=clock.utcnow, editable=False)
    expires_at = MomentField(null=True, blank=True, help_text="When it stops working; set by revoking or rotating it.")

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.prefix


class Membership(Model):
    """Lets a person who logs in see one tenant."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+", db_constraint=False
    )
    tenant = models.ForeignKey(Tenant, on_delete=models.CASCADE, related_name="members")

    def __str__(self) -> str:
        return f"{self.user} in {self.tenant_id}"
