"""/api/tasks"""

import time
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, StrictBool
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import clock
from taskhub.api import admission, bulk, finishes, handover, paging, present, shapes, submit
from taskhub.api.base import View, answers, route
from taskhub.api.errors import Conflict
from taskhub.api.filters import TaskFilter
from taskhub.api.inputs import Input, parameters
from taskhub.celery.submissions import Submission
from taskhub.errors import InvalidInput
from taskhub.models import FINISHED, REPLAYABLE, WAITING, Task
from taskhub.store import audit, listing, transitions

_LONGEST_WAIT = 60
_CANCEL_SECONDS = 10
_CANCEL_BATCH = 500

documented = partial(extend_schema, tags=["tasks"])


class TaskQuery(TaskFilter, paging.PageQuery):
    pass


class Tasks(View):
    example = {"type": "add", "payload": {"a": 1, "b": 2}}

    @documented(
        operation_id="listTasks", parameters=parameters(TaskQuery), responses=answers(paging.Page[shapes.TaskBrief])
    )
    def get(self, request: Request) -> Response:
        """List tasks, newest first, without their payloads and results."""
        query, before = self.query(TaskQuery), None
        if query.cursor:
            created_at, task_id = paging.position(Task, "created_at", query.cursor)
            before = (clock.to_micros(created_at), task_id)
        found = listing.newest(query.within(self.caller.tenant), query.offset + query.limit + 1, before)[query.offset :]
        page, cursor = paging.cut(
            [_Found(clock.to_datetime(at), task_id) for at, task_id in found], query, "created_at"
        )
        rows = Task.objects.defer(*present.LARGE).in_bulk([each.pk for each in page])
        return Response(
            {"results": present.briefs([rows[each.pk] for each in page if each.pk in rows]), "next": cursor}
        )

    @documented(
        operation_id="submitTask",
        request=Submission,
        parameters=[OpenApiParameter("Idempotency-Key", str, "header", description="The same as `idempotencyKey`.")],
        responses={200: shapes.RepeatedTask, **answers(shapes.SubmittedTask, 409, 413, status=201)},
    )
    def post(self, request: Request) -> Response:
        """Submit a task. A repeated idempotency key gives the first task, with 200."""
        return submit.one(self)


class _Found(NamedTuple):
    created_at: datetime
    pk: str


class OneTask(View):
    @documented(operation_id="getTask", responses=answers(shapes.Task, 404))
    def get(self, request: Request, id: str) -> Response:
        """A task, with its payload and result."""
        return _shown(self, id)

    @documented(operation_id="deleteTask", responses=answers(None, 404, 409, status=204))
    def delete(self, request: Request, id: str) -> Response:
        """Delete a task that is not running, with its history."""
        if not transitions.delete([self.task(id).id], self.caller.actor):
            self.task(id)  # a 404, if another request has deleted it
            raise Conflict("The task is running. Cancel it, or let it finish, and then delete it.")
        return Response(status=204)


def _shown(view: View, task_id: str) -> Response:
    return Response(present.task(view.task(task_id, "payload", "result")))


class ResultQuery(Input):
    wait: float = Field(default=0, ge=0, description=f"Seconds to wait for it to finish; cut to {_LONGEST_WAIT}.")


class Result(View):
    """The result: 200 once the task has finished in any way, else 202."""

    @documented(
        operation_id="getResult",
        parameters=parameters(ResultQuery),
        responses={202: shapes.Result, **answers(shapes.Result, 404)},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        def answer() -> tuple[int, Any]:
            task = self.task(id, "result")
            return 200 if task.status in FINISHED else 202, present.result(task)

        seconds = min(self.query(ResultQuery).wait, _LONGEST_WAIT)
        status, result = answer()
        if status == 200 or not seconds:
            return Response(result, status)
        return handover.Later(partial(finishes.wait, id), seconds, answer).for_request(request)


class Events(View):
    """The task's audit log, oldest first."""

    @documented(operation_id="listEvents", responses=answers(shapes.Events, 404))
    def get(self, request: Request, id: str) -> Response:
        return Response({"results": [line._asdict() for line in audit.events(self.task(id))]})


class Attempts(View):
    """Each attempt, with its traceback and what it logged."""

    @documented(operation_id="listAttempts", responses=answers(shapes.Attempts, 404))
    def get(self, request: Request, id: str) -> Response:
        return Response({"results": present.attempts(self.task(id))})


class Cancel(View):
    """Cancel a task. A running one stays `running`, with `cancelRequested`, until its worker has stopped it."""

    @documented(operation_id="cancelTask", request=None, responses=answers(shapes.Task, 404, 409))
    def post(self, request: Request, id: str) -> Response:
        self.body(Input)
        if not transitions.cancel([self.task(id).id], self.caller.actor):
            status = self.task(id).status
            if status != "cancelled":
                raise Conflict(f"The task has finished ({status}), so it cannot be cancelled.")
        return _shown(self, id)


class Retry(View):
    """Run a dead, cancelled or expired task again, with a fresh retry budget."""

    @documented(operation_id="retryTask", request=None, responses=answers(shapes.Task, 404, 409))
    def post(self, request: Request, id: str) -> Response:
        self.body(Input)
        task_id = self.task(id).id
        replay = partial(transitions.replay, [task_id], self.caller.actor, among=REPLAYABLE)
        if not admission.again(self, task_id, replay):
            raise Conflict(f"Only a dead, cancelled or expired task can be retried; this is {self.task(id).status}.")
        return _shown(self, id)


class Cancellation(TaskFilter):
    dry_run: StrictBool = Field(default=False, description="Only count them.")


class Cancelled(shapes.Count):
    more: bool = Field(description="It stopped for time. Send the request again.")


class CancelMany(View):
    """Cancel the waiting tasks that match. Running ones are cancelled only if `status` names them."""

    example = {"type": "add", "dryRun": True}

    @documented(operation_id="cancelTasks", request=Cancellation, responses=answers(Cancelled, 413))
    def post(self, request: Request) -> Response:
        given = self.body(Cancellation)
        wanted = given.within(self.caller.tenant)
        if wanted == listing.Filter(self.caller.tenant):
            every = ",".join(WAITING)
            raise InvalidInput.of("body", f'Give a filter. For every waiting task, send {{"status": "{every}"}}.')
        if finished := set(wanted.statuses).intersection(FINISHED):
            raise InvalidInput.of("status", f"A task that is {min(finished)} cannot be cancelled.")
        wanted = replace(wanted, statuses=wanted.statuses or WAITING)
        count, deadline = 0, time.monotonic() + _CANCEL_SECONDS
        found = listing.newest(wanted, _CANCEL_BATCH)
        while found and time.monotonic() < deadline:
            task_ids = [task_id for _, task_id in found]
            count += len(task_ids if given.dry_run else transitions.cancel(task_ids, self.caller.actor))
            found = listing.newest(wanted, _CANCEL_BATCH, found[-1])
        return Response({"count": count, "more": bool(found)})


class Summary(View):
    """How many tasks are in each status."""

    @documented(operation_id="getSummary", responses=answers(shapes.Summary))
    def get(self, request: Request) -> Response:
        return Response(present.summary(self.caller.tenant))


urlpatterns = [
    route("api/tasks", Tasks, "tasks"),
    route("api/tasks/bulk", bulk.Bulk, "tasks-bulk"),
    route("api/tasks/cancel", CancelMany, "tasks-cancel"),
    route("api/tasks/<id>", OneTask, "task"),
    route("api/tasks/<id>/result", Result, "task-result"),
    route("api/tasks/<id>/events", Events, "task-events"),
    route("api/tasks/<id>/attempts", Attempts, "task-attempts"),
    route("api/tasks/<id>/cancel", Cancel, "task-cancel"),
    route("api/tasks/<id>/retry", Retry, "task-retry"),
    route("api/summary", Summary, "summary"),
]
