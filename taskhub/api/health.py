"""/health. It needs no key and counts against no limit, since load balancers and orchestrators call it."""

from contextlib import suppress
from functools import partial
from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import shapes
from taskhub.api.base import OpenView, route
from taskhub.api.callers import MONITORS, identify
from taskhub.api.errors import Refusal, Unavailable
from taskhub.api.inputs import Shape
from taskhub.errors import InvalidInput
from taskhub.store import health, windows

documented = partial(extend_schema, tags=["health"], auth=[])

_OF_ALL_TENANTS = "Over all tenants, so it is null unless an operator or a key for metrics asks."


class Probe(Shape):
    status: Literal["ok"]


class WorkerTotals(Shape):
    live: int
    consuming: int
    slots: int


class Health(Shape):
    status: Literal["ok", "degraded"] = Field(description="`degraded`: tasks are accepted, but none can start.")
    problems: list[str]
    version: str
    database: health.State
    broker: health.State
    dispatcher: health.State
    workers: WorkerTotals
    waiting: int | None = Field(description=_OF_ALL_TENANTS)
    dead: int | None = Field(description=_OF_ALL_TENANTS)
    oldest_waiting_seconds: float | None = Field(description=_OF_ALL_TENANTS)


class Report(OpenView):
    """The state of every part. It is a 503 only when the database is away."""

    def perform_authentication(self, request: Request) -> None:
        """DRF's own would put an anonymous user in place of whoever is logged in."""

    @documented(operation_id="getHealth", responses={200: Health, 503: shapes.Error})
    def get(self, request: Request) -> Response:
        report = health.report()
        if report["status"] == "down":
            facts = {name: value for name, value in report.items() if name != "status"}
            raise Unavailable(" ".join(report["problems"]), None, **facts)
        if _sees_every_tenant(request):
            return Response(report)
        return Response({**report, "waiting": None, "dead": None, "oldestWaitingSeconds": None})


def _sees_every_tenant(request: Request) -> bool:
    with suppress(Refusal, InvalidInput, windows.RedisUnavailable):  # a probe with a stale key still gets its answer
        identify(request._request, MONITORS)
        return True
    return False


class Live(OpenView):
    """The process answers."""

    @documented(operation_id="getLiveness", responses=Probe)
    def get(self, request: Request) -> Response:
        return Response({"status": "ok"})


class Ready(OpenView):
    """Tasks can be accepted, which takes only the database."""

    @documented(operation_id="getReadiness", responses={200: Probe, 503: shapes.Error})
    def get(self, request: Request) -> Response:
        if not health.ready():
            raise Unavailable("The database cannot be reached, or has not been migrated.")
        return Response({"status": "ok"})


urlpatterns = [
    route("health", Report, "health"),
    route("health/live", Live, "health-live"),
    route("health/ready", Ready, "health-ready"),
]
