"""The base of every API view.

    class Notes(View):
        @extend_schema(parameters=parameters(NoteQuery), responses=answers(Page[NoteShape]))
        def get(self, request: Request) -> Response:
            query = self.query(NoteQuery)                    # an inputs.Input, here extending paging.PageQuery
            rows, cursor = paging.page(self.caller.scope(Note.objects.all()), query, by="-created_at")
            return Response({"results": [...], "next": cursor})

    urlpatterns = [route("api/notes", Notes, "notes")]       # reverse("taskhub:notes")

To refuse, raise InvalidInput or a class of `api.errors`. Datetimes may be left in a Response as they are.
"""

import logging
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.core.signals import got_request_exception
from django.db import transaction
from django.urls import URLPattern
from django.urls.resolvers import RoutePattern
from drf_spectacular.openapi import AutoSchema
from rest_framework.metadata import SimpleMetadata
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from taskhub.api import errors, formats, inputs, shapes, throttles
from taskhub.api.callers import USERS, Authentication, Caller
from taskhub.api.conf import Http
from taskhub.errors import InvalidInput
from taskhub.models import ApiKey, Task

log = logging.getLogger(__name__)

OPERATORS = (ApiKey.Role.OPERATOR,)


class View(APIView):
    """Answers tenants and operators. Every policy is set here, so that a host's DRF defaults do not apply."""

    roles: Sequence[str] = USERS
    example: Any = None  # a body, for the form of the browsable API
    caller: Caller

    authentication_classes = [Authentication]
    permission_classes = []
    throttle_classes = []
    parser_classes = [formats.Parser]
    renderer_classes = [formats.Renderer, formats.Browsable]
    content_negotiation_class = formats.Negotiation
    metadata_class = SimpleMetadata
    versioning_class = None
    schema = AutoSchema()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.authentication_classes:
            assert isinstance(request.auth, Caller)
            self.caller = request.auth
            throttles.count_request(request._request)
        if any("\0" in str(part) for part in kwargs.values()):
            raise errors.NotFound("There is nothing at this address.")

    def require_operator(self) -> None:
        if not self.caller.operator:
            raise errors.Forbidden("Only an operator may do this.")

    def json(self) -> Any:
        """The body; an empty one counts as `{}`."""
        request, limit = self.request._request, Http.get().max_request_bytes
        length = request.META.get("CONTENT_LENGTH") or ""
        if length.isdecimal() and int(length) > limit:
            raise errors.Oversized.request(limit)
        if request.content_type == "multipart/form-data":
            raise InvalidInput.of("body", "It must be JSON, not a form.")
        if not request.body and "HTTP_TRANSFER_ENCODING" in request.META and not length:
            raise errors.LengthRequired("This server cannot read a chunked body. Send Content-Length.")
        return formats.load(request.body) if request.body else {}

    def body(self, model: type[inputs.Parsed]) -> inputs.Parsed:
        return inputs.parse(model, self.json())

    def query(self, model: type[inputs.Parsed]) -> inputs.Parsed:
        return inputs.parse_query(model, self.request.query_params)

    def task(self, task_id: str, *with_columns: str) -> Task:
        """One of the caller's tasks, or a 404. Its payload and result are read at once only if named."""
        large = {"payload", "body", "result", "result_body"}.difference(with_columns)
        # By primary key alone: given the tenant too, a server may walk that tenant's whole history.
        for task in Task.objects.filter(id=task_id).defer(*large):
            if self.caller.tenant in (None, task.tenant):
                return task
        raise errors.NotFound(f"There is no task {task_id[:80]!r}.")

    def handle_exception(self, exc: Exception) -> Response:
        refusal = errors.refusal(exc)
        if isinstance(refusal, errors.Failed):
            log.error("%s %r failed.", self.request.method, self.request.path, exc_info=exc)
            got_request_exception.send(sender=None, request=self.request._request)
        if not hasattr(self, "caller"):  # DRF's pages are for people who got in
            self.request.accepted_renderer, self.request.accepted_media_type = formats.Renderer(), formats.JSON
        return Response(refusal.body(), refusal.status, headers=refusal.headers(), exception=True)

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Allow": ", ".join(self.allowed_methods), "Cache-Control": "no-store"}


class OpenView(View):
    """Answers anyone, and has no `caller`."""

    authentication_classes = []
    renderer_classes = [formats.Renderer]


def answers(shape: Any, *refusals: int, status: int = 200) -> dict[Any, Any]:
    """For `extend_schema(responses=…)`: the usual answer, the refusals that any path may give, and further ones."""
    return {status: shape, **dict.fromkeys(sorted({400, 401, 403, 429, 503, *refusals}), shapes.Error)}


class _AnySlash(RoutePattern):
    def match(self, path: str) -> Any:
        return super().match(path.removesuffix("/"))


def route(path: str, view: Any, name: str) -> URLPattern:
    """Like `django.urls.path`, with or without a trailing slash. `view` is a class or a function."""
    function = view.as_view() if isinstance(view, type) else view  # type: ignore[attr-defined]
    for alias in settings.DATABASES:  # a host's ATOMIC_REQUESTS would hold the rate counters' locks, or undo them
        function = transaction.non_atomic_requests(alias)(function)
    return URLPattern(_AnySlash(path, name=name, is_endpoint=True), function, name=name)
