"""The workflow that a task is a step of."""

from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api import shapes
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Shape
from taskhub.store import outlines


class WorkflowStep(Shape):
    id: str
    type: str
    status: shapes.Status | Literal["pending", "skipped"] = Field(
        description="A `pending` step has no task yet. A `skipped` one has none because of an earlier step's `error`."
    )
    stage: int = Field(description="How many steps lead up to it.")
    error: shapes.Failure | None
    depends_on: list[str]


class Workflow(Shape):
    steps: list[WorkflowStep] = Field(description="By stage. Empty for a task that stands alone.")
    counts: dict[str, int] = Field(description="Steps by status.")
    truncated: bool = Field(description=f"There are more than the {outlines.MOST_SHOWN} steps that are listed.")


class TaskWorkflow(View):
    @extend_schema(operation_id="getTaskWorkflow", responses=answers(Workflow, 404))
    def get(self, request: Request, id: str) -> Response:
        """The steps of the chain, group or chord that this task is in, or the tasks tied to it by `dependsOn`."""
        outline = outlines.of(id, self.caller.tenant)
        if not outline.steps:
            self.task(id)
        steps = [
            {
                "id": s.id,
                "type": s.type,
                "status": s.status,
                "stage": s.stage,
                "error": s.error,
                "dependsOn": s.depends_on,
            }
            for s in outline.steps
        ]
        return Response({"steps": steps, "counts": outline.counts, "truncated": outline.truncated})


urlpatterns = [route("api/tasks/<str:id>/workflow", TaskWorkflow, "task-workflow")]
