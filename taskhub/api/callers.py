"""Who is calling, and for which tenant."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.request import Request

from taskhub.api import throttles
from taskhub.api.errors import Forbidden, Unauthenticated
from taskhub.api.handover import NativeRequest
from taskhub.api.local import LocalRequest
from taskhub.models import DEFAULT_TENANT, ApiKey, Membership
from taskhub.store import tenants

_Row = TypeVar("_Row", bound=Model)

_SLOT_SECONDS = 0.05

USERS = (ApiKey.Role.TENANT, ApiKey.Role.OPERATOR)
MONITORS = (ApiKey.Role.OPERATOR, ApiKey.Role.METRICS)


@dataclass(slots=True)
class Caller:
    role: str  # an ApiKey.Role
    actor: str  # for the audit log
    tenant: str | None  # whose data it sees; None for an operator who named no tenant, and sees all
    key: tenants.Key | None = None

    @property
    def operator(self) -> bool:
        return self.role == ApiKey.Role.OPERATOR

    @property
    def owner(self) -> str:
        """The tenant that owns what this caller creates."""
        return self.tenant or DEFAULT_TENANT

    def scope(self, rows: QuerySet[_Row], field: str = "tenant") -> QuerySet[_Row]:
        """Only the rows that this caller may see."""
        return rows if self.tenant is None else rows.filter(**{field: self.tenant})


def identify(request: HttpRequest, roles: Sequence[str] = USERS) -> Caller:
    """By key or else by login. Plain Django views may call this too. Raises Unauthenticated or Forbidden."""
    meta = request.META
    scheme, _, secret = meta.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    if isinstance(request, LocalRequest):
        caller = Caller(ApiKey.Role.OPERATOR, request.actor, None)
    else:
        caller = _by_key(request, secret.strip()) if scheme.lower() == "bearer" else _by_login(request)
    if caller.role not in roles:
        raise Forbidden(f"This takes a key or login with the role {' or '.join(roles)}.")
    # A browser's EventSource and links cannot set a header.
    named = meta.get("HTTP_X_TENANT_ID") or (meta.get("QUERY_STRING") and request.GET.get("tenant"))
    if named and caller.operator:
        caller.tenant = tenants.get(named).name
    elif named and named.strip().lower() != caller.tenant:
        raise Forbidden("Only an operator may act as another tenant.")
    return caller


def _by_key(request: HttpRequest, secret: str) -> Caller:
    if isinstance(request, NativeRequest):
        key = _key_in_slot(secret, time.monotonic() // _SLOT_SECONDS)
    else:
        key = tenants.find_key(secret)
    if key is None:
        throttles.count_bad_key(request)
        raise Unauthenticated("This API key is unknown, revoked or expired.")
    return Caller(key.role, f"key:{key.prefix}", key.tenant, key)


@lru_cache(maxsize=256)
def _key_in_slot(secret: str, _slot: float) -> tenants.Key | None:
    """Reading the key would be one of a submit's two statements, so one reading serves a process for a moment."""
    return tenants.find_key(secret)


def await_every_process() -> None:
    """Call after changing a key or a tenant's limits: once it returns, no process goes by the old ones."""
    time.sleep(_SLOT_SECONDS)


def _by_login(request: HttpRequest) -> Caller:
    user = getattr(request, "user", None)
    if not (user and user.is_authenticated and user.is_active):
        raise Unauthenticated("Send the header `Authorization: Bearer <key>`. `taskhub key create` makes a key.")
    actor = f"user:{user.get_username()}"[:255]
    if tenants.is_operator(user):
        return Caller(ApiKey.Role.OPERATOR, actor, None)
    tenant = Membership.objects.filter(user_id=user.pk).values_list("tenant_id", flat=True).first()
    if tenant is None and getattr(user, "is_staff", False):
        raise Forbidden(f"Your account needs the permission {tenants.OPERATE}, or to belong to a tenant.")
    if tenant is None:
        raise Forbidden("Your account belongs to no tenant. Ask an operator to add you to one.")
    return Caller(ApiKey.Role.TENANT, actor, tenant)


class Authentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Caller]:
        caller = identify(request._request, (request.parser_context or {})["view"].roles)
        if caller.key or isinstance(request._request, LocalRequest):
            return None, caller
        SessionAuthentication().enforce_csrf(request._request)  # type: ignore[arg-type]
        return request._request.user, caller


class _Scheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = Authentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API key, from `taskhub key create`."}
