"""Throughput and waiting time, by minute."""

from datetime import datetime

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.store import stats


class ChartsQuery(Input):
    minutes: int = Field(default=60, ge=1, le=stats.KEPT_MINUTES, description="How far back to go.")


class ChartPoint(Shape):
    at: datetime = Field(description="The start of the minute.")
    submitted: int
    retried: int
    succeeded: int
    dead: int
    cancelled: int
    expired: int
    wait_seconds: float | None = Field(description="The mean wait of the tasks that succeeded or died; null if none.")


class ChartPoints(Shape):
    points: list[ChartPoint] = Field(description="One for each minute, oldest first. The last is still under way.")


class Charts(View):
    @extend_schema(operation_id="getCharts", parameters=parameters(ChartsQuery), responses=answers(ChartPoints))
    def get(self, request: Request) -> Response:
        """How many tasks came and went in each minute, and how long they waited to start."""
        minutes = stats.by_minute(self.caller.tenant, self.query(ChartsQuery).minutes)
        return Response({"points": [{"at": m.at, **m.events, "waitSeconds": m.mean_wait_seconds} for m in minutes]})


urlpatterns = [route("api/charts", Charts, "charts")]
