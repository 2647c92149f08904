"""/api/tenants and /api/me"""

from datetime import datetime
from functools import partial
from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import clock
from taskhub.api import paging, throttles
from taskhub.api.base import OPERATORS, View, answers, route
from taskhub.api.callers import await_every_process
from taskhub.api.controls import Ceiling, Limits, RateText
from taskhub.api.errors import NotFound
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.models import WAITING, ApiKey, Tenant
from taskhub.store import counts, tenants

documented = partial(extend_schema, tags=["tenants"])


class TenantLimits(Limits):
    rate: RateText = Field(default="", description="Submits over HTTP, such as 10/m.")
    backlog: Ceiling = Field(default=None, description="The most tasks waiting, past which HTTP submits are refused.")


class NewTenant(TenantLimits):
    name: str = Field(min_length=1, max_length=64)


class TenantBrief(Shape):
    name: str
    rate: str | None
    start_rate: str | None
    concurrency: int | None
    backlog: int | None
    paused: bool
    created_at: datetime


class Usage(Shape):
    running: int
    waiting: int
    submitted: int | None = Field(description="In the current window of `rate`.")
    window_ends_at: datetime | None


class TenantDetail(TenantBrief):
    usage: Usage


def _brief(tenant: Tenant) -> dict[str, Any]:
    return {
        "name": tenant.name,
        "rate": tenant.rate or None,
        "startRate": tenant.start_rate or None,
        "concurrency": tenant.concurrency,
        "backlog": tenant.backlog,
        "paused": tenant.paused,
        "createdAt": tenant.created_at,
    }


def _detail(tenant: Tenant) -> dict[str, Any]:
    by_status = counts.by_status(tenant.name)
    submitted, ends = throttles.usage(tenant.name, tenant.rate) if tenant.rate else (None, None)
    usage = {
        "running": by_status["running"],
        "waiting": sum(by_status[status] for status in WAITING),
        "submitted": submitted,
        "windowEndsAt": ends and clock.to_datetime(ends * clock.SECOND),
    }
    return {**_brief(tenant), "usage": usage}


def _visible(view: View, name: str) -> Tenant:
    name = name.strip().lower()
    if (view.caller.operator or name == view.caller.tenant) and (tenant := Tenant.objects.filter(name=name).first()):
        return tenant
    raise NotFound(f"There is no tenant {name[:80]!r}.")


class Tenants(View):
    example = {"name": "acme", "rate": "600/m", "concurrency": 5}

    @documented(
        operation_id="listTenants", parameters=parameters(paging.PageQuery), responses=answers(paging.Page[TenantBrief])
    )
    def get(self, request: Request) -> Response:
        """Every tenant, for an operator; else the caller's own."""
        rows = Tenant.objects.all() if self.caller.operator else self.caller.scope(Tenant.objects.all(), "name")
        page, cursor = paging.page(rows, self.query(paging.PageQuery), by="name")
        return Response({"results": [_brief(tenant) for tenant in page], "next": cursor})

    @documented(operation_id="createTenant", request=NewTenant, responses=answers(TenantDetail, 413, status=201))
    def post(self, request: Request) -> Response:
        """Create a tenant. For operators."""
        self.require_operator()
        return Response(_detail(tenants.create(**self.body(NewTenant).model_dump())), 201)


class OneTenant(View):
    @documented(operation_id="getTenant", responses=answers(TenantDetail, 404))
    def get(self, request: Request, name: str) -> Response:
        """A tenant's limits, and how much of them it uses."""
        return Response(_detail(_visible(self, name)))

    @documented(operation_id="limitTenant", request=TenantLimits, responses=answers(TenantDetail, 404, 413))
    def patch(self, request: Request, name: str) -> Response:
        """Change the limits that are given; null removes one. For operators."""
        tenant = _visible(self, name)
        self.require_operator()
        tenant = tenants.update(tenant.name, **self.body(TenantLimits).model_dump(exclude_unset=True))
        await_every_process()
        return Response(_detail(tenant))


class Pause(View):
    """Start none of the tenant's tasks. Submits are still accepted, and running tasks finish."""

    roles = OPERATORS
    paused = True

    @documented(operation_id="pauseTenant", request=None, responses=answers(TenantDetail, 404))
    def post(self, request: Request, name: str) -> Response:
        self.body(Input)
        return Response(_detail(tenants.update(_visible(self, name).name, paused=self.paused)))


class Resume(Pause):
    """Start the tenant's tasks again."""

    paused = False

    @documented(operation_id="resumeTenant", request=None, responses=answers(TenantDetail, 404))
    def post(self, request: Request, name: str) -> Response:
        return super().post(request, name)


class Identity(Shape):
    role: Literal["tenant", "operator", "metrics"]
    actor: str = Field(description="How the audit log names this caller.")
    tenant: str | None


class Me(View):
    """Who is calling."""

    roles = ApiKey.Role.values

    @documented(operation_id="getCaller", responses=answers(Identity))
    def get(self, request: Request) -> Response:
        return Response({"role": self.caller.role, "actor": self.caller.actor, "tenant": self.caller.tenant})


urlpatterns = [
    route("api/me", Me, "me"),
    route("api/tenants", Tenants, "tenants"),
    route("api/tenants/<name>", OneTenant, "tenant"),
    route("api/tenants/<name>/pause", Pause, "tenant-pause"),
    route("api/tenants/<name>/resume", Resume, "tenant-resume"),
]
