"""/api/keys"""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import clock
from taskhub.api import paging
from taskhub.api.base import View, answers, route
from taskhub.api.callers import await_every_process
from taskhub.api.errors import Forbidden, NotFound
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.celery.submissions import Number
from taskhub.errors import InvalidInput
from taskhub.models import ApiKey
from taskhub.store import tenants

documented = partial(extend_schema, tags=["keys"])

Role = Literal["tenant", "operator", "metrics"]


class KeyRequest(Input):
    role: Role = "tenant"
    tenant: str | None = Field(default=None, description="Default: the tenant that the caller acts as.")
    label: str = Field(default="", max_length=100)


class Rotation(Input):
    grace_seconds: Annotated[float, Field(ge=0, le=30 * 86400), Number] = Field(
        default=0, description="How long the old key goes on working."
    )


class Key(Shape):
    prefix: str = Field(description="The key's start, by which it is named.")
    role: Role
    tenant: str | None
    label: str
    active: bool
    created_at: datetime
    expires_at: datetime | None


class NewKey(Key):
    key: str = Field(description="It is shown only this once.")


def _shown(key: ApiKey) -> dict[str, Any]:
    return {
        "prefix": key.prefix,
        "role": key.role,
        "tenant": key.tenant_id,
        "label": key.label,
        "active": key.expires_at is None or key.expires_at > clock.utcnow(),
        "createdAt": key.created_at,
        "expiresAt": key.expires_at,
    }


def _created(secret: str) -> Response:
    return Response({**_shown(ApiKey.objects.get(digest=tenants.key_digest(secret))), "key": secret}, 201)


class _KeyView(View):
    def keys(self) -> QuerySet[ApiKey]:
        rows = self.caller.scope(ApiKey.objects.all())
        return rows if self.caller.operator else rows.filter(role=ApiKey.Role.TENANT)

    def key(self, prefix: str) -> ApiKey:
        for key in self.keys().filter(prefix=prefix):
            return key
        raise NotFound("There is no key with this prefix.")

    def refuse_tenant_keys(self, what: str) -> None:
        """A leaked key must not be able to leave others behind, which would outlive its revocation unnoticed."""
        if self.caller.key and not self.caller.operator:
            raise Forbidden(f"A tenant's key cannot {what}. That takes a login or an operator.")


class Keys(_KeyView):
    example = {"label": "billing service"}

    @documented(operation_id="listKeys", parameters=parameters(paging.PageQuery), responses=answers(paging.Page[Key]))
    def get(self, request: Request) -> Response:
        """Keys, newest first, by their prefixes."""
        page, cursor = paging.page(self.keys(), self.query(paging.PageQuery), by="-created_at")
        return Response({"results": [_shown(key) for key in page], "next": cursor})

    @documented(operation_id="createKey", request=KeyRequest, responses=answers(NewKey, 413, status=201))
    def post(self, request: Request) -> Response:
        """Make a key. For operators, and for a tenant's people."""
        self.refuse_tenant_keys("create keys")
        given = self.body(KeyRequest)
        if given.role != "tenant" or given.tenant not in (None, self.caller.tenant):
            self.require_operator()
        if given.role != "tenant" and given.tenant is not None:
            raise InvalidInput.of("tenant", f"A key with the role {given.role} belongs to no tenant.")
        return _created(tenants.create_key(given.tenant or self.caller.owner, given.role, given.label))


class OneKey(_KeyView):
    """Revoke a key. It stops working at once, and stays in the list."""

    @documented(operation_id="revokeKey", responses=answers(Key, 404))
    def delete(self, request: Request, prefix: str) -> Response:
        key = self.key(prefix)
        tenants.revoke_key(key)
        await_every_process()
        return Response(_shown(key))


class Rotate(_KeyView):
    """Replace a key with a new one. A tenant's key may rotate only itself."""

    example = {"graceSeconds": 3600}

    @documented(operation_id="rotateKey", request=Rotation, responses=answers(NewKey, 404, 409, 413, status=201))
    def post(self, request: Request, prefix: str) -> Response:
        key = self.key(prefix)
        if self.caller.key and self.caller.key.prefix != key.prefix:
            self.refuse_tenant_keys("rotate another key")
        successor = tenants.rotate_key(key, self.body(Rotation).grace_seconds)
        await_every_process()
        return _created(successor)


urlpatterns = [
    route("api/keys", Keys, "keys"),
    route("api/keys/<prefix>", OneKey, "key"),
    route("api/keys/<prefix>/rotate", Rotate, "key-rotate"),
]
