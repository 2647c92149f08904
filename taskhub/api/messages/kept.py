"""The messages that got nowhere."""

from base64 import b64encode
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import messages
from taskhub.api import errors, paging, shapes
from taskhub.api.base import View, answers
from taskhub.api.callers import Caller
from taskhub.api.inputs import Shape, parameters
from taskhub.api.narrowing import for_purge, narrowed
from taskhub.celery.inputs import Lower, Name
from taskhub.models import messages as models
from taskhub.store import payloads

_TAGS = ["Messages"]


class KeptQuery(paging.PageQuery):
    exchange: Name | None = None
    reason: Annotated[messages.Reason, Lower] | None = None


class KeptOrder(messages.Order):
    """Which kept messages to take. With no filter, it takes all that the caller can see, up to the limit."""


class KeptMessageBrief(Shape):
    id: int
    tenant: str
    reason: messages.Reason
    detail: str
    exchange: str
    routing_key: str
    message_id: str | None
    content_type: str | None
    type: str | None = Field(description="For an incoming message, the task type that it was meant for.")
    size: int
    created_at: datetime


class KeptMessage(KeptMessageBrief):
    headers: dict[str, Any]
    body: str
    encoding: Literal["utf-8", "base64"]
    truncated: bool


def visible(caller: Caller) -> QuerySet[models.KeptMessage]:
    """Incoming messages are for operators alone: in a raw body, no secret argument can be masked."""
    rows = caller.scope(models.KeptMessage.objects.all())
    return rows if caller.operator else rows.exclude(reason=models.KeptMessage.Reason.INVALID)


def _brief(row: models.KeptMessage) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "tenant", "reason", "detail", "exchange", "size")},
        "routingKey": row.routing_key,
        "messageId": row.message_id or None,
        "contentType": row.content_type or None,
        "type": row.type or None,
        "createdAt": row.created_at,
    }


class Kept(View):
    @extend_schema(
        tags=_TAGS,
        operation_id="listKeptMessages",
        summary="List kept messages, the latest first",
        parameters=parameters(KeptQuery),
        responses=answers(paging.Page[KeptMessageBrief]),
    )
    def get(self, request: Request) -> Response:
        query = self.query(KeptQuery)
        rows = visible(self.caller) & messages.kept(exchange=query.exchange, reason=query.reason)
        found, cursor = paging.page(rows.defer("body", "headers"), query, by="-id")
        return Response({"results": [_brief(row) for row in found], "next": cursor})


class OneKept(View):
    @extend_schema(
        tags=_TAGS,
        operation_id="getKeptMessage",
        summary="See a kept message, with its headers and body",
        responses=answers(KeptMessage, 404),
    )
    def get(self, request: Request, id: int) -> Response:
        row = visible(self.caller).filter(id=id).first()
        if row is None:
            raise errors.NotFound(f"There is no kept message {id}.")
        try:
            body = {"body": bytes(row.body).decode(), "encoding": "utf-8"}
        except UnicodeDecodeError:
            body = {"body": b64encode(row.body).decode(), "encoding": "base64"}
        truncated = len(row.body) < row.size
        return Response({**_brief(row), "headers": payloads.load(row.headers), **body, "truncated": truncated})


class Retry(View):
    example = {"reason": "unroutable", "dryRun": True}

    @extend_schema(
        tags=_TAGS,
        operation_id="retryKeptMessages",
        summary="Send kept messages on their way again",
        request=KeptOrder,
        responses=answers(shapes.Count),
    )
    def post(self, request: Request) -> Response:
        order, rows = narrowed(self.body(KeptOrder), self.caller), visible(self.caller)
        if not self.caller.operator:
            rows = rows.filter(exchange__in=self.caller.scope(models.Grant.objects.all()).values("exchange"))
        return Response({"count": order.carry_out(messages.retry_ids, rows)})


class Purge(View):
    example = Retry.example

    @extend_schema(
        tags=_TAGS,
        operation_id="purgeKeptMessages",
        summary="Delete kept messages",
        request=KeptOrder,
        responses=answers(shapes.Count),
    )
    def post(self, request: Request) -> Response:
        order = for_purge(self, KeptOrder)
        return Response({"count": order.carry_out(messages.purge_ids, visible(self.caller))})
