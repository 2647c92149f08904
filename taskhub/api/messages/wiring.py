"""Which exchanges feed which task types, and which tenants may publish where."""

from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import messages
from taskhub.api import errors, paging
from taskhub.api.base import OPERATORS, View, answers
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.broker import topology
from taskhub.celery.inputs import Name
from taskhub.models import messages as models

_TAGS = ["Messages"]


class NewSubscription(messages.Binding):
    """Its tasks belong to the tenant that the request acts as."""


class Subscription(Shape):
    id: int
    tenant: str
    type: str
    exchange: str
    keys: list[str]
    into: str | None
    queue: str = Field(description="The broker's queue in which its messages wait.")
    status: Literal["pending", "bound", "refused", "draining"]
    error: str | None
    declared: bool = Field(description="It comes from code, and can be changed only there.")


class NewGrant(Input):
    """It is for the tenant that the request acts as."""

    exchange: Name


class Grant(Shape):
    tenant: str
    exchange: str


def _shown(row: models.Subscription) -> dict[str, Any]:
    status = "refused" if row.error else "draining" if not row.keys else "bound" if row.bound == row.keys else "pending"
    return {
        **{name: getattr(row, name) for name in ("id", "tenant", "type", "exchange", "keys", "declared")},
        "into": row.into or None,
        "queue": topology.inbox(row).name,
        "status": status,
        "error": row.error or None,
    }


class Subscriptions(View):
    roles = OPERATORS
    example = {"type": "word_count", "exchange": "texts", "keys": ["#"]}

    @extend_schema(
        tags=_TAGS,
        operation_id="listSubscriptions",
        summary="List subscriptions",
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[Subscription]),
    )
    def get(self, request: Request) -> Response:
        rows = self.caller.scope(models.Subscription.objects.all())
        found, cursor = paging.page(rows, self.query(paging.PageQuery), by="exchange")
        return Response({"results": [_shown(row) for row in found], "next": cursor})

    @extend_schema(
        tags=_TAGS,
        operation_id="subscribe",
        summary="Make a task of each message that reaches an exchange",
        request=NewSubscription,
        responses=answers(Subscription, 409, status=201),
    )
    def post(self, request: Request) -> Response:
        row = messages.add_subscription(tenant=self.caller.owner, **self.body(NewSubscription).model_dump())
        return Response(_shown(row), 201)


class OneSubscription(View):
    roles = OPERATORS

    @extend_schema(
        tags=_TAGS,
        operation_id="unsubscribe",
        summary="End a subscription, once the messages that wait for it have become tasks",
        responses=answers(None, 404, 409, status=204),
    )
    def delete(self, request: Request, id: int) -> Response:
        row = self.caller.scope(models.Subscription.objects.filter(id=id)).first()
        if row is None:
            raise errors.NotFound(f"There is no subscription {id}.")
        messages.remove_subscription(row)
        return Response(status=204)


class Grants(View):
    example = {"exchange": "orders"}

    @extend_schema(
        tags=_TAGS,
        operation_id="listGrants",
        summary="List the exchanges that tenants may publish to",
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[Grant]),
    )
    def get(self, request: Request) -> Response:
        rows = self.caller.scope(models.Grant.objects.all())
        found, cursor = paging.page(rows, self.query(paging.PageQuery), by="exchange")
        results = [{"tenant": row.tenant_id, "exchange": row.exchange} for row in found]
        return Response({"results": results, "next": cursor})

    @extend_schema(
        tags=_TAGS,
        operation_id="grantExchange",
        summary="Let a tenant publish to an exchange",
        request=NewGrant,
        responses=answers(Grant, status=201),
    )
    def post(self, request: Request) -> Response:
        self.require_operator()
        row = messages.grant(self.caller.owner, self.body(NewGrant).exchange)
        return Response({"tenant": row.tenant_id, "exchange": row.exchange}, 201)

    @extend_schema(
        tags=_TAGS,
        operation_id="revokeExchange",
        summary="Take a grant back",
        parameters=parameters(NewGrant),
        responses=answers(None, 404, status=204),
    )
    def delete(self, request: Request) -> Response:
        self.require_operator()
        tenant, exchange = self.caller.owner, self.query(NewGrant).exchange
        if not messages.revoke(tenant, exchange):
            raise errors.NotFound(f"Tenant {tenant!r} has no grant for {exchange!r}.")
        return Response(status=204)
