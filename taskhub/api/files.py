"""What tasks leave for their tenant: files and the feed. Also the secret that signs its webhooks."""

from datetime import datetime, timedelta
from typing import Any

from django.http import FileResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import errors, paging, shapes
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.builtin import signing
from taskhub.models.files import FeedEntry, WebhookSecret
from taskhub.store import files, payloads

_BLOCK = 64 * 1024


class File(Shape):
    name: str
    size: int = Field(description="Bytes.")
    content_type: str
    created_at: datetime
    url: str = Field(description="The path that downloads it.")


class Files(View):
    @extend_schema(
        operation_id="listFiles",
        tags=["files"],
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[File], 404),
    )
    def get(self, request: Request, id: str) -> Response:
        """List a task's files."""
        rows, cursor = paging.page(files.of_task(self.task(id).id), self.query(paging.PageQuery), by="name")
        results = [
            {
                "name": row.name,
                "size": row.size,
                "contentType": row.content_type,
                "createdAt": row.created_at,
                "url": reverse("taskhub:file", args=(id, row.name)),
            }
            for row in rows
        ]
        return Response({"results": results, "next": cursor})


class Download(View):
    @extend_schema(
        operation_id="downloadFile",
        tags=["files"],
        responses={(200, "*/*"): OpenApiTypes.BINARY, **answers(shapes.Error, status=404)},
    )
    def get(self, request: Request, id: str, name: str) -> FileResponse:
        """Download one of a task's files."""
        row = files.of_task(self.task(id).id).filter(name=name).first()
        if row is None:
            raise errors.NotFound(f"The task has no file {name[:80]!r}.")
        try:
            content = files.storage().open(row.path)
        except FileNotFoundError:
            raise errors.NotFound(
                "The storage does not have this file. The API and the workers must share one; see TASKHUB_STORAGE.",
                "file_missing",
            ) from None
        # A tenant wrote it and an operator may open it, so it must never act as a page of this site.
        headers = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}
        response = FileResponse(
            content, as_attachment=True, filename=row.name, content_type=row.content_type, headers=headers
        )
        response.block_size = _BLOCK
        return response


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
    route("api/tasks/<str:id>/files", Files, "files"),
    route("api/tasks/<str:id>/files/<str:name>", Download, "file"),
    route("api/feed", Feed, "feed"),
    route("api/webhook-secret", Secret, "webhook-secret"),
    route("api/webhook-secret/rotate", RotateSecret, "rotate-webhook-secret"),
]
