"""/api/task-types, /api/queues and /api/workers. A tenant sees its own counts, and only public types."""

import inspect
from collections import Counter
from datetime import datetime
from functools import cache
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field, PydanticUserError
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import clock, conf
from taskhub.api import controls, shapes
from taskhub.api.base import View, answers, route
from taskhub.api.inputs import Shape
from taskhub.celery import types
from taskhub.models import WAITING, Control, Status
from taskhub.store import backlog, counts, leases
from taskhub.store import controls as stored


class _Controlled(Shape):
    name: str
    counts: dict[shapes.Status, int]
    paused: bool
    concurrency: int | None
    start_rate: str | None
    workers: int = Field(description="How many live workers can take these tasks.")


class TaskType(_Controlled):
    description: str
    public: bool
    queue: str | None = Field(description="The queue that the type asks for, if any.")
    max_retries: int | None
    secret: list[str] = Field(description="The arguments that are masked.")
    payload_schema: dict[str, Any] | None = Field(alias="schema", description="The JSON Schema of its payload.")


class Queue(_Controlled):
    waiting: int
    slots: int
    oldest_waiting_seconds: float | None


class Worker(Shape):
    name: str
    slots: int
    processes: int
    running: int = Field(description="For a tenant, only its own tasks.")
    consuming: bool
    queues: list[str]
    started_at: datetime
    seen_at: datetime


class TaskTypes(Shape):
    results: list[TaskType]


class Queues(Shape):
    results: list[Queue]


class Workers(Shape):
    results: list[Worker]


def _controlled(name: str, by_status: dict[str, int] | None, control: Control | None) -> dict[str, Any]:
    control = control or Control()
    return {
        "name": name,
        "counts": by_status or dict.fromkeys(Status.values, 0),
        "paused": control.paused,
        "concurrency": control.concurrency,
        "startRate": control.start_rate or None,
    }


@cache
def _declared(kind: types.TaskType | None) -> dict[str, Any]:
    if kind is None:  # only workers, or earlier releases, know it
        return {"description": "", "public": False, "queue": None, "maxRetries": None, "secret": [], "schema": None}
    try:
        schema = kind.arguments.schema()
    except (PydanticUserError, NameError):  # an annotation that JSON cannot express, or that cannot be resolved
        schema = None
    return {
        "description": inspect.cleandoc(kind.task.__doc__ or ""),
        "public": kind.declared.public,
        "queue": kind.declared.queue,
        "maxRetries": kind.max_retries,
        "secret": kind.declared.secret,
        "schema": schema,
    }


def _task_types(view: View) -> dict[str, Any]:
    known, workers, set_by_hand = types.known(), leases.live_workers(), stored.of_kind(Control.Kind.TYPE)
    counted = {name: by_status for (name,), by_status in counts.grouped(["type"], view.caller.tenant).items()}
    if view.caller.operator:
        names = {*known, *counted, *set_by_hand}.union(*(worker.types for worker in workers))
        names -= {name for name in names if name.startswith("celery.") and name not in counted}
    else:
        names = {name for name, kind in known.items() if kind.declared.public}
    found = {}
    for name in sorted(names):
        kind = known.get(name)
        shown = found[name] = {**_controlled(name, counted.get(name), set_by_hand.get(name)), **_declared(kind)}
        shown["workers"] = sum(name in worker.types for worker in workers)
        if kind and shown["concurrency"] is None:
            shown["concurrency"] = kind.declared.concurrency
        if kind and shown["startRate"] is None and "rate" in kind.advertised():
            shown["startRate"] = str(kind.task.rate_limit)
    return found


def _queues(view: View) -> dict[str, Any]:
    tenant, workers, set_by_hand = view.caller.tenant, leases.live_workers(), stored.of_kind(Control.Kind.QUEUE)
    counted = {name: by_status for (name,), by_status in counts.grouped(["queue"], tenant).items()}
    ages = counts.oldest_waiting(tenant)
    names = {*counted, *(app.conf.task_default_queue for app in types.apps)}
    if view.caller.operator:
        names.update(set_by_hand, conf.settings().queues, *(worker.queues for worker in workers))
    found = {}
    for name in sorted(names):
        serving = [worker for worker in workers if name in worker.queues]
        shown = found[name] = _controlled(name, counted.get(name), set_by_hand.get(name))
        shown["waiting"] = sum(shown["counts"][status] for status in WAITING)
        shown["oldestWaitingSeconds"] = ages.get(name)
        shown["workers"], shown["slots"] = len(serving), sum(worker.slots for worker in serving)
    return found


class TaskTypeList(View):
    """The types that the caller may submit, each with the JSON Schema of its payload."""

    name = "Task types"

    @extend_schema(operation_id="listTaskTypes", tags=["task-types"], responses=answers(TaskTypes))
    def get(self, request: Request) -> Response:
        return Response({"results": list(_task_types(self).values())})


class QueueList(View):
    """Queues, with their counts, limits and workers."""

    name = "Queues"

    @extend_schema(operation_id="listQueues", tags=["queues"], responses=answers(Queues))
    def get(self, request: Request) -> Response:
        return Response({"results": list(_queues(self).values())})


class WorkerList(View):
    """Live workers, with their load."""

    name = "Workers"

    @extend_schema(operation_id="listWorkers", tags=["workers"], responses=answers(Workers))
    def get(self, request: Request) -> Response:
        running: Counter[int | None] = Counter()
        for message in backlog.in_flight():
            if message.running and self.caller.tenant in (None, message.lane.tenant):
                running[message.worker_id] += 1  # the tasks of one message take one slot, in turn
        visible = None if self.caller.operator else _queues(self)
        workers = [
            {
                "name": worker.name,
                "slots": worker.slots,
                "processes": worker.processes,
                "running": running[worker.id],
                "consuming": worker.consuming,
                "queues": [queue for queue in worker.queues if visible is None or queue in visible],
                "startedAt": clock.to_datetime(worker.started_at),
                "seenAt": clock.to_datetime(worker.seen_at),
            }
            for worker in leases.live_workers()
        ]
        return Response({"results": [worker for worker in workers if worker["queues"] or self.caller.operator]})


urlpatterns = [
    route("api/task-types", TaskTypeList, "types"),
    *controls.routes("api/task-types", Control.Kind.TYPE.value, TaskType, _task_types),
    route("api/queues", QueueList, "queues"),
    *controls.routes("api/queues", Control.Kind.QUEUE.value, Queue, _queues),
    route("api/workers", WorkerList, "workers"),
]
