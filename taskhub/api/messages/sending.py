"""Publishing a message, and counting those that have not got through."""

from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import messages
from taskhub.api import errors, throttles
from taskhub.api.base import View, answers
from taskhub.api.inputs import Input, Shape
from taskhub.api.messages.kept import visible
from taskhub.celery.messages import publish
from taskhub.models.messages import Grant, Outbox
from taskhub.store import outbox, tenants


class NewMessage(Input):
    exchange: str
    body: Any = Field(description="A string is sent as text, and anything else as JSON.")
    routing_key: str | None = None
    routing_field: str | None = Field(default=None, description="Take the routing key from this field of the body.")
    routing_header: str | None = Field(default=None, description="Take the routing key from this header.")
    headers: dict[str, Any] | None = Field(default=None, description="Each is text, a number, true or false.")
    message_id: str | None = Field(default=None, description="Default: a new id.")


class AcceptedMessage(Shape):
    message_id: str


class KeptCount(Shape):
    exchange: str
    reason: str
    count: int


class MessageCounts(Shape):
    waiting: int = Field(description="In the outbox, not yet confirmed by the broker.")
    kept: list[KeptCount]


class Messages(View):
    example = {"exchange": "orders", "body": {"color": "red"}, "routingField": "color"}

    @extend_schema(
        tags=["Messages"],
        operation_id="countMessages",
        summary="Count the messages that wait to be sent, and those that were kept",
        responses=answers(MessageCounts),
    )
    def get(self, request: Request) -> Response:
        kept = [
            {"exchange": row.exchange, "reason": row.reason, "count": row.messages}
            for row in messages.tally(visible(self.caller))
        ]
        return Response({"waiting": self.caller.scope(Outbox.objects.all()).count(), "kept": kept})

    @extend_schema(
        tags=["Messages"],
        operation_id="publishMessage",
        summary="Publish a message to an exchange",
        request=NewMessage,
        responses=answers(AcceptedMessage, 413, status=202),
    )
    def post(self, request: Request) -> Response:
        given, tenant = self.body(NewMessage), self.caller.owner
        exchange = outbox.check_exchange(given.exchange)
        if not self.caller.operator and not Grant.objects.filter(tenant=tenant, exchange=exchange).exists():
            raise errors.Forbidden(
                f"Tenant {tenant!r} may not publish to {exchange!r}. An operator can allow it: `taskhub message grant`."
            )
        throttles.count_tasks(request._request, tenant, tenants.get(tenant).rate, 1)
        return Response({"messageId": publish(**dict(given), tenant=tenant)}, 202)
