"""/api/results: how many tasks stand, in one request, for whoever waits on a bulk."""

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import present, shapes
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Input, Shape, parameters
from taskhub.errors import InvalidInput
from taskhub.models import Task

_MOST = 100


class ResultsQuery(Input):
    ids: str = Field(min_length=1, description=f"Up to {_MOST} ids, with commas between them.")


class NamedResult(shapes.Result):
    id: str


class Results(Shape):
    results: list[NamedResult]


class ResultList(View):
    """The status and result of each of several tasks, in the order asked. An id of no task is left out."""

    name = "Results"

    @extend_schema(
        operation_id="listResults", tags=["tasks"], parameters=parameters(ResultsQuery), responses=answers(Results)
    )
    def get(self, request: Request) -> Response:
        task_ids = [each.strip() for each in self.query(ResultsQuery).ids.split(",")]
        if len(task_ids) > _MOST:
            raise InvalidInput.of("ids", f"It holds {len(task_ids):,} ids, and the limit is {_MOST}.")
        # By primary key alone: with the tenant in the query, a server may walk that tenant's whole history.
        rows = Task.objects.only("tenant", "status", "result", "error").in_bulk(task_ids)
        found = [rows[each] for each in dict.fromkeys(task_ids) if each in rows]
        mine = [task for task in found if self.caller.tenant in (None, task.tenant)]
        return Response({"results": [{"id": task.id, **present.result(task)} for task in mine]})


urlpatterns = [route("api/results", ResultList, "results")]
