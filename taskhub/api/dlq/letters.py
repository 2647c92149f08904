"""Looking at dead tasks, and replaying one with another payload."""

from collections.abc import AsyncGenerator, Iterator
from itertools import islice
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import Field, field_validator
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub import dlq
from taskhub.api import admission, errors, formats, handover, paging, present, shapes
from taskhub.api.base import View, answers
from taskhub.api.inputs import Input, Shape, parameters, restore_plus, shape_of
from taskhub.api.narrowing import narrowed
from taskhub.store import dead_letters, transitions

_JSON_LINES = "application/x-ndjson"
_MOST_IN_FULL = 100


class FilterQuery(dlq.Filters):
    _offsets = field_validator("since", "until", mode="before")(restore_plus)

    @field_validator("ids", mode="before")
    @classmethod
    def _split(cls, ids: str) -> list[str]:
        return ids.split(",")


class LetterQuery(FilterQuery, paging.PageQuery):
    full: bool = Field(default=False, description=f"Add payloads and tracebacks, to at most {_MOST_IN_FULL} a page.")


class GroupQuery(FilterQuery):
    limit: int = Field(default=100, ge=1, le=200)
    offset: int = Field(default=0, ge=0, le=10**9)


class DeadLetter(shape_of(dead_letters.Entry)):  # type: ignore[misc]
    error: shapes.Failure
    rounds: int = Field(description="Replays by policy since a person last replayed it.")
    payload: dict[str, Any] | None = Field(default=None, description="Only with `full`.")
    traceback: str | None = Field(default=None, description="Only with `full`.")


class DeadGroup(shape_of(dead_letters.Group)):  # type: ignore[misc]
    task_id: str = Field(description="The latest to die, whose error and traceback these are.")
    error: shapes.Failure


class DeadGroups(Shape):
    results: list[DeadGroup]
    more: bool = Field(description="There are further groups, at a higher `offset`.")


class NewPayload(Input):
    payload: Any = Field(default=None, description="As at submit. A secret argument that is left masked stays.")


class Letters(View):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="listDeadLetters",
        summary="List dead tasks, the latest death first",
        parameters=parameters(LetterQuery),
        responses=answers(paging.Page[DeadLetter]),
    )
    def get(self, request: Request) -> Response:
        query = narrowed(self.query(LetterQuery), self.caller)
        query.limit = min(query.limit, _MOST_IN_FULL) if query.full else query.limit
        letters, cursor = paging.page(dead_letters.matching(query.given()), query, by="-id")
        entries = dead_letters.entries(letters)
        results = dlq.in_full(entries) if query.full else [dlq.as_json(entry) for entry in entries]
        return Response({"results": results, "next": cursor})


class Groups(View):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="listDeadGroups",
        summary="Group dead tasks by type and error, the largest group first",
        parameters=parameters(GroupQuery),
        responses=answers(DeadGroups),
    )
    def get(self, request: Request) -> Response:
        query = narrowed(self.query(GroupQuery), self.caller)
        found = dead_letters.groups(query.given(), query.limit + 1, query.offset)
        results = [dlq.as_json(group) for group in found[: query.limit]]
        return Response({"results": results, "more": len(found) > query.limit})


class Export(View):
    @extend_schema(
        tags=["Dead letters"],
        operation_id="exportDeadLetters",
        summary="Export dead tasks as JSON Lines, with payloads and tracebacks",
        parameters=parameters(FilterQuery),
        responses={(200, _JSON_LINES): str, **answers(shapes.Error, status=400)},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        records = dlq.export(**narrowed(self.query(FilterQuery), self.caller).given())
        chunks = iter(lambda: b"".join(formats.dump(record) + b"\n" for record in islice(records, 100)), b"")
        # Under WSGI, `handover` would cut a long export short.
        if isinstance(request._request, ASGIRequest):
            response = handover.stream(request, _off_the_loop(chunks), _JSON_LINES)
        else:
            response = StreamingHttpResponse(chunks, _JSON_LINES)
        response["Content-Disposition"] = 'attachment; filename="dead-letters.jsonl"'
        return response


async def _off_the_loop(chunks: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
    while chunk := await handover.in_thread(lambda: next(chunks, b"")):
        yield chunk


class Edit(View):
    example = {"payload": {"a": 1, "b": 2}}

    @extend_schema(
        tags=["Dead letters"],
        operation_id="replayDeadLetter",
        summary="Replay one dead task, with another payload if one is given",
        request=NewPayload,
        responses=answers(shapes.Task, 404, 409, 413),
    )
    def post(self, request: Request, id: str) -> Response:
        task, given, actor = self.task(id), self.body(NewPayload), self.caller.actor

        def replay() -> object:
            if given.payload is None:
                return transitions.replay([task.id], actor)
            return dlq.edit(task.id, given.payload, actor=actor, public_only=not self.caller.operator)

        if not admission.again(self, task.id, replay):
            raise errors.Conflict(f"Task {task.id} is not dead, so it cannot be replayed.")
        return Response(present.task(self.task(id, "payload", "result")))
