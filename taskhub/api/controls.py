"""Pausing and limiting a queue or a task type."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from django.urls import URLPattern
from drf_spectacular.utils import extend_schema
from pydantic import AfterValidator, Field, StrictBool
from rest_framework.request import Request
from rest_framework.response import Response

from taskhub.api.base import View, answers, route
from taskhub.api.errors import NotFound
from taskhub.api.inputs import Input
from taskhub.celery.submissions import Number
from taskhub.errors import suggestion
from taskhub.rates import Rate
from taskhub.store import controls


def _rate(text: str | None) -> str:
    if rate := (text or "").strip():
        Rate.parse(rate)
    return rate


RateText = Annotated[Annotated[str, Field(max_length=32)] | None, AfterValidator(_rate)]
Ceiling = Annotated[int, Field(ge=0, le=2**31 - 1), Number] | None


class Limits(Input):
    paused: StrictBool = False
    concurrency: Ceiling = Field(default=None, description="The most tasks running at once, over all workers.")
    start_rate: RateText = Field(default="", description="Starts, over all workers, such as 5/s.")


def routes(path: str, kind: str, shape: Any, listed: Callable[[View], dict[str, Any]]) -> list[URLPattern]:
    """Below `path`: get, change, pause and resume one of the things that `listed` gives by name."""
    documented = partial(extend_schema, tags=[path.removeprefix("api/")], responses=answers(shape, 404))
    noun = shape.__name__

    def find(view: View, name: str) -> dict[str, Any]:
        known = listed(view)
        matches = [name] if name in known else [each for each in known if each.casefold() == name.casefold()]
        if len(matches) != 1:  # so that a slip of the keyboard does not look like a pause
            raise NotFound(f"There is no {kind} {name[:100]!r}.{suggestion(name, known)}")
        found: dict[str, Any] = known[matches[0]]
        return found

    def change(view: View, name: str, model: type[Input], **values: Any) -> Response:
        view.require_operator()
        name = find(view, name)["name"]
        if values := {**view.body(model).model_dump(exclude_unset=True), **values}:
            controls.change(kind, name, **values)
        return Response(find(view, name))

    class Detail(View):
        @documented(operation_id=f"get{noun}")
        def get(self, request: Request, name: str) -> Response:
            """Its counts, limits and workers."""
            return Response(find(self, name))

        @documented(operation_id=f"limit{noun}", request=Limits)
        def patch(self, request: Request, name: str) -> Response:
            """Change the limits that are given; null removes one. For operators."""
            return change(self, name, Limits)

    class Pause(View):
        """Start no more of these tasks. Submits are still accepted, and running tasks finish. For operators."""

        @documented(operation_id=f"pause{noun}", request=None)
        def post(self, request: Request, name: str) -> Response:
            return change(self, name, Input, paused=True)

    class Resume(View):
        """Start these tasks again. For operators."""

        @documented(operation_id=f"resume{noun}", request=None)
        def post(self, request: Request, name: str) -> Response:
            return change(self, name, Input, paused=False)

    return [  # a queue's name may hold a slash
        route(f"{path}/<path:name>/pause", Pause, f"{kind}-pause"),
        route(f"{path}/<path:name>/resume", Resume, f"{kind}-resume"),
        route(f"{path}/<path:name>", Detail, kind),
    ]
