"""GET /api/stream: server-sent events. One poller reads for all of a process's streams, which cost a socket each."""

from django.http.response import HttpResponseBase
from drf_spectacular.utils import OpenApiResponse, extend_schema
from pydantic import Field
from rest_framework.request import Request

from taskhub import conf
from taskhub.api import handover
from taskhub.api.base import View, answers, route
from taskhub.api.errors import Limited
from taskhub.api.stream.access import Access
from taskhub.api.stream.hub import Hub
from taskhub.store import refusals

_hub = Hub()


class Streams(conf.Section):
    max_streams: int = Field(default=1000, ge=0)


class Stream(View):
    @extend_schema(
        operation_id="stream",
        summary="Follow changes",
        tags=["tasks"],
        responses={
            (200, "text/event-stream") if status == 200 else status: answer
            for status, answer in answers(OpenApiResponse(str, "Events, until the client leaves.")).items()
        },
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Server-sent events: `task` (as in a list), `summary`, `system`, and `skipped` if some were left out."""
        most = Streams.get().max_streams
        if _hub.count(self.caller.tenant) >= most:
            refusals.count("streams")
            raise Limited(f"A tenant may have {most:,} streams open. Close one first.", retryAfterSeconds=5)
        return handover.stream(request, _hub.events(self.caller.tenant, Access.of(self.caller, request._request)))


urlpatterns = [route("api/stream", Stream, "stream")]
