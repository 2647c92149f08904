"""Schedules over HTTP. A path names one by its id, or by its name within the caller's tenant."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import schedules
from taskhub.api import errors, paging, present, shapes, throttles
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Shape, parameters
from taskhub.celery.inputs import Name
from taskhub.celery.submissions import Moment
from taskhub.models import schedules as models

_TAGS = ["Schedules"]


class ScheduleChange(schedules.Fields):
    """The fields to change."""


class NewSchedule(schedules.Fields):
    """It needs either `cron` or `every`."""

    name: Name
    task: dict[str, Any] = Field(description="A submission, as for POST /api/tasks.")


class SchedulePreview(schedules.Timing):
    count: int = Field(default=5, ge=1, le=100)
    after: Moment | None = Field(default=None, description="Default: now.")


class NextRuns(Shape):
    next_runs: list[datetime]


class Schedule(NextRuns):
    id: str
    name: str
    tenant: str
    cron: str | None
    every: int | None
    timezone: str
    task: dict[str, Any] = Field(description="Lists leave out its payload.")
    missed: Literal["once", "skip", "all"]
    overlap: Literal["allow", "skip"]
    paused: bool
    declared: bool = Field(description="It comes from code, so here it can only be paused, resumed and run.")
    last_run_at: datetime | None
    last_task_id: str | None
    skipped: int = Field(description="Runs left out because of overlap.")
    error: str | None = Field(description="Why its next run is overdue.")
    created_at: datetime


def _shown(schedule: models.Schedule, with_payload: bool = True) -> dict[str, Any]:
    plain = ("id", "name", "every", "timezone", "missed", "overlap", "paused", "declared", "skipped")
    return {
        **{name: getattr(schedule, name) for name in plain},
        "tenant": schedule.tenant_id,
        "cron": schedule.cron or None,
        "task": schedules.shown_task(schedule, with_payload),
        "nextRuns": schedule.next_runs(),
        "lastRunAt": schedule.last_run_at,
        "lastTaskId": schedule.last_task_id or None,
        "error": schedule.error or None,
        "createdAt": schedule.created_at,
    }


class Schedules(View):
    example = {"name": "morning", "cron": "0 6 * * *", "task": {"type": "add", "payload": {"a": 1, "b": 2}}}

    @extend_schema(
        tags=_TAGS,
        operation_id="listSchedules",
        summary="List schedules, by name",
        parameters=parameters(paging.PageQuery),
        responses=answers(paging.Page[Schedule]),
    )
    def get(self, request: Request) -> Response:
        rows, cursor = paging.page(
            self.caller.scope(models.Schedule.objects.all()), self.query(paging.PageQuery), "name"
        )
        return Response({"results": [_shown(row, with_payload=False) for row in rows], "next": cursor})

    @extend_schema(
        tags=_TAGS,
        operation_id="createSchedule",
        summary="Create a schedule",
        request=NewSchedule,
        responses=answers(Schedule, 409, 413, status=201),
    )
    def post(self, request: Request) -> Response:
        given, caller = self.body(NewSchedule), self.caller
        fields = {name: getattr(given, name) for name in given.model_fields_set}
        return Response(_shown(schedules.create(tenant=caller.owner, by_tenant=not caller.operator, **fields)), 201)


class Preview(View):
    example = {"cron": "30 2 * * *", "timezone": "America/New_York"}

    @extend_schema(
        tags=_TAGS,
        operation_id="previewSchedule",
        summary="See when a cron expression or an interval would run",
        request=SchedulePreview,
        responses=answers(NextRuns),
    )
    def post(self, request: Request) -> Response:
        return Response({"nextRuns": schedules.preview(**dict(self.body(SchedulePreview)))})


class _ScheduleView(View):
    def schedule(self, reference: str) -> models.Schedule:
        named = Q(id=reference) | Q(tenant=self.caller.owner, name=reference)
        for schedule in self.caller.scope(models.Schedule.objects.filter(named)):
            if self.request.method != "GET" and not schedule.public:
                self.require_operator()
            return schedule
        raise errors.NotFound(f"There is no schedule {reference[:80]!r}.")


class OneSchedule(_ScheduleView):
    example = {"cron": "0 7 * * mon-fri"}

    @extend_schema(tags=_TAGS, operation_id="getSchedule", summary="See a schedule", responses=answers(Schedule, 404))
    def get(self, request: Request, id: str) -> Response:
        return Response(_shown(self.schedule(id)))

    @extend_schema(
        tags=_TAGS,
        operation_id="changeSchedule",
        summary="Change a schedule",
        request=ScheduleChange,
        responses=answers(Schedule, 404, 409, 413),
    )
    def patch(self, request: Request, id: str) -> Response:
        schedule, given = self.schedule(id), self.body(ScheduleChange)
        fields = {name: getattr(given, name) for name in given.model_fields_set}
        return Response(_shown(schedules.update(schedule, by_tenant=not self.caller.operator, **fields)))

    @extend_schema(
        tags=_TAGS,
        operation_id="deleteSchedule",
        summary="Delete a schedule",
        responses=answers(None, 404, 409, status=204),
    )
    def delete(self, request: Request, id: str) -> Response:
        schedules.delete(self.schedule(id))
        return Response(status=204)


class Pause(_ScheduleView):
    @extend_schema(
        tags=_TAGS,
        operation_id="pauseSchedule",
        summary="Pause a schedule",
        request=None,
        responses=answers(Schedule, 404),
    )
    def post(self, request: Request, id: str) -> Response:
        return Response(_shown(schedules.pause(self.schedule(id))))


class Resume(_ScheduleView):
    @extend_schema(
        tags=_TAGS,
        operation_id="resumeSchedule",
        summary="Resume a schedule, from its next time",
        request=None,
        responses=answers(Schedule, 404),
    )
    def post(self, request: Request, id: str) -> Response:
        return Response(_shown(schedules.resume(self.schedule(id))))


class Run(_ScheduleView):
    @extend_schema(
        tags=_TAGS,
        operation_id="runSchedule",
        summary="Submit a schedule's task now",
        request=None,
        responses=answers(shapes.Task, 404, status=201),
    )
    def post(self, request: Request, id: str) -> Response:
        schedule = self.schedule(id)
        throttles.count_tasks(request._request, schedule.tenant_id, schedule.tenant.rate, 1)
        task_id = schedules.run_now(schedule, actor=self.caller.actor)
        return Response(present.task(self.task(task_id, "payload", "result")), 201)


urlpatterns = [
    route("api/schedules", Schedules, "schedules"),
    route("api/schedules/preview", Preview, "schedule-preview"),
    route("api/schedules/<str:id>", OneSchedule, "schedule"),
    route("api/schedules/<str:id>/pause", Pause, "schedule-pause"),
    route("api/schedules/<str:id>/resume", Resume, "schedule-resume"),
    route("api/schedules/<str:id>/run", Run, "schedule-run"),
]
