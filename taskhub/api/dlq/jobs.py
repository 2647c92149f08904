"""Replaying and purging by filter, and following or cancelling that."""

from datetime import datetime
from typing import Annotated, Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import dlq
from taskhub.api import errors, paging
from taskhub.api.base import View, answers
from taskhub.api.inputs import Shape, parameters
from taskhub.api.narrowing import for_purge, narrowed
from taskhub.celery.inputs import Lower
from taskhub.models.dead import DeadLetterJob as Job
from taskhub.store import dead_letter_jobs, payloads

_MOST_RUNNING = 20

JobStatus = Literal["running", "finished", "cancelled"]


class DeadLetterOrder(dlq.Order):
    """Which dead tasks to take, how many, and how fast. With no filter, it takes all that the caller can see."""


class DeadLetterJob(Shape):
    id: str
    action: Literal["replay", "purge"]
    status: JobStatus
    tenant: str | None
    filters: dict[str, Any]
    total: int
    done: int = Field(description="It ends below `total` if others replayed or purged some of the tasks first.")
    rate: str | None
    actor: str
    cancelled_by: str | None
    created_at: datetime
    finished_at: datetime | None


class DeadLetterReceipt(Shape):
    count: int
    dry_run: bool
    job: DeadLetterJob | None


class JobQuery(paging.PageQuery):
    status: Annotated[JobStatus, Lower] | None = None


def _shown(job: Job) -> dict[str, Any]:
    return {
        **{name: getattr(job, name) for name in ("id", "action", "status", "tenant", "total", "done", "actor")},
        "filters": payloads.load(job.filters),
        "rate": job.rate or None,
        "cancelledBy": job.cancelled_by or None,
        "createdAt": job.created_at,
        "finishedAt": job.finished_at,
    }


class _JobView(View):
    def carry_out(self, action: str, order: DeadLetterOrder) -> Response:
        limited = not (order.dry_run or self.caller.operator)
        if limited and self.caller.scope(dead_letter_jobs.running()).count() >= _MOST_RUNNING:
            raise errors.Conflict(f"{_MOST_RUNNING} replays or purges are running already. Wait for one, or cancel it.")
        job = order.carry_out(action, self.caller.actor)
        return Response({"count": job.total, "dryRun": order.dry_run, "job": None if order.dry_run else _shown(job)})

    def job(self, job_id: str) -> Job:
        for job in self.caller.scope(Job.objects.filter(id=job_id)):
            return job
        raise errors.NotFound(f"There is no replay or purge {job_id[:80]!r}.")


class Replay(_JobView):
    example = {"type": "demo", "limit": 5, "rate": "100/s", "dryRun": True}

    @extend_schema(
        tags=["Dead letters"],
        operation_id="replayDeadLetters",
        summary="Run dead tasks again",
        request=DeadLetterOrder,
        responses=answers(DeadLetterReceipt, 409),
    )
    def post(self, request: Request) -> Response:
        return self.carry_out(Job.Action.REPLAY, narrowed(self.body(DeadLetterOrder), self.caller))


class Purge(_JobView):
    example = {"type": "demo", "dryRun": True}

    @extend_schema(
        tags=["Dead letters"],
        operation_id="purgeDeadLetters",
        summary="Delete dead tasks, with their history",
        request=DeadLetterOrder,
        responses=answers(DeadLetterReceipt, 409),
    )
    def post(self, request: Request) -> Response:
        return self.carry_out(Job.Action.PURGE, for_purge(self, DeadLetterOrder))


class Jobs(_JobView):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="listDeadLetterJobs",
        summary="List replays and purges, the latest first",
        parameters=parameters(JobQuery),
        responses=answers(paging.Page[DeadLetterJob]),
    )
    def get(self, request: Request) -> Response:
        query = self.query(JobQuery)
        rows = Job.objects.filter(status=query.status) if query.status else Job.objects.all()
        jobs, cursor = paging.page(self.caller.scope(rows), query, by="-id")
        return Response({"results": [_shown(job) for job in jobs], "next": cursor})


class OneJob(_JobView):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="getDeadLetterJob",
        summary="See how far a replay or purge is",
        responses=answers(DeadLetterJob, 404),
    )
    def get(self, request: Request, id: str) -> Response:
        return Response(_shown(self.job(id)))


class Cancel(_JobView):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="cancelDeadLetterJob",
        summary="Stop a replay or purge, leaving the rest of its tasks dead",
        request=None,
        responses=answers(DeadLetterJob, 404, 409),
    )
    def post(self, request: Request, id: str) -> Response:
        dlq.cancel(self.job(id), actor=self.caller.actor)
        job = self.job(id)
        if job.status == Job.Status.FINISHED:
            raise errors.Conflict(f"The {job.action} has finished already.")
        return Response(_shown(job))
