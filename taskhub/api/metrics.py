"""The endpoint that Prometheus scrapes."""

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client.exposition import choose_encoder
from rest_framework.request import Request

from taskhub.api.base import View, answers, route
from taskhub.api.callers import MONITORS
from taskhub.api.metrics_collector import Installation

_ANSWERS = {(status, "text/plain") if status == 200 else status: shape for status, shape in answers(str).items()}


class Metrics(View):
    roles = MONITORS

    @extend_schema(operation_id="getMetrics", responses=_ANSWERS)
    def get(self, request: Request) -> HttpResponse:
        """Prometheus metrics of the whole installation. Takes an operator's key, or a key for metrics alone."""
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(Installation()), content_type)


urlpatterns = [route("metrics", Metrics, "metrics")]
