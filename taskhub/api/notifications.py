"""A tenant's feed of notifications, and the secret that signs those that go to a URL."""

from datetime import datetime, timedelta
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import paging
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.builtin import signing
from taskhub.models.files import FeedEntry, WebhookSecret
from taskhub.store import payloads


class Notification(Shape):
    task_id: str
    tenant: str
    created_at: datetime
    title: str
    message: str
    data: Any


class Feed(View):
    @extend_schema(
        operation_id="listFeed",
        tags=["notifications"],
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[Notification]),
    )
    def get(self, request: Request) -> Response:
        """List the notifications that had no URL, newest first."""
        entries = self.caller.scope(FeedEntry.objects.all())
        rows, cursor = paging.page(entries, self.query(paging.PageQuery), by="-created_at")
        results = [
            {"taskId": row.pk, "tenant": row.tenant, "createdAt": row.created_at, **payloads.load(row.content)}
            for row in rows
        ]
        return Response({"results": results, "next": cursor})


class SigningSecret(Shape):
    tenant: str
    secret: str = Field(description="For any Standard Webhooks library.")
    previous_expires_at: datetime | None = Field(description="Until then the secret before it signs too.")


class SecretRotation(Input):
    overlap_seconds: int = Field(
        default=86_400, ge=0, le=30 * 86_400, strict=True, description="How long the old secret goes on signing."
    )


def _secret(row: WebhookSecret) -> Response:
    return Response({"tenant": row.tenant_id, "secret": row.secret, "previousExpiresAt": row.previous_expires_at})


class Secret(View):
    @extend_schema(operation_id="getWebhookSecret", tags=["notifications"], responses=answers(SigningSecret))
    def get(self, request: Request) -> Response:
        """Get the secret that signs the tenant's notifications and callbacks."""
        return _secret(signing.secret_of(self.caller.owner))


class RotateSecret(View):
    example = {"overlapSeconds": 86_400}

    @extend_schema(
        operation_id="rotateWebhookSecret",
        tags=["notifications"],
        request=SecretRotation,
        responses=answers(SigningSecret),
    )
    def post(self, request: Request) -> Response:
        """Replace the tenant's webhook secret."""
        return _secret(signing.rotate(self.caller.owner, timedelta(seconds=self.body(SecretRotation).overlap_seconds)))


urlpatterns = [
    route("api/feed", Feed, "feed"),
    route("api/webhook-secret", Secret, "webhook-secret"),
    route("api/webhook-secret/rotate", RotateSecret, "rotate-webhook-secret"),
]
