"""/health. It needs no key and counts against no limit, since load balancers and orchestrators call it."""

from functools import partial
from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import shapes
from taskhub.api.base import OpenView, route
from taskhub.api.errors import Unavailable
from taskhub.api.inputs import Shape
from taskhub.store import health

documented = partial(extend_schema, tags=["health"], auth=[])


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
    waiting: int
    dead: int
    oldest_waiting_seconds: float


class Report(OpenView):
    """The state of every part. It is a 503 only when the database is away."""

    @documented(operation_id="getHealth", responses={200: Health, 503: shapes.Error})
    def get(self, request: Request) -> Response:
        report = health.report()
        if report["status"] == "down":
            facts = {name: value for name, value in report.items() if name != "status"}
            raise Unavailable(" ".join(report["problems"]), None, **facts)
        return Response(report)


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
