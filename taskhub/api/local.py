"""Calling the API's views from within this process, as the command line does when it has the database."""

from io import BytesIO
from urllib.parse import unquote

from django.core.handlers.wsgi import WSGIRequest
from django.urls import Resolver404, resolve

from taskhub.api.errors import NotFound


class LocalRequest(WSGIRequest):
    """An operator's request, held to no rate: whoever can make one has the database anyway. No server makes these."""

    actor: str

    def get_host(self) -> str:
        return "localhost"


def call(actor: str, method: str, target: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
    """Answer a request for `target`, such as `api/tasks?limit=5`, with its status and body."""
    path, _, query = target.partition("?")
    environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()}
    environ |= {"REQUEST_METHOD": method, "PATH_INFO": unquote(f"/{path}", "latin-1"), "QUERY_STRING": query}
    environ |= {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(body))}
    request = LocalRequest({**environ, "wsgi.input": BytesIO(body), "wsgi.url_scheme": "http"})
    request.actor, request._body = actor, body  # as if read already, so that a host's limit on uploads does not apply
    try:
        match = resolve(request.path_info, "taskhub.urls")
    except Resolver404:
        response = NotFound("There is nothing at this address.").response()
    else:
        response = match.func(request, *match.args, **match.kwargs)
    if hasattr(response, "render"):
        response.render()
    return response.status_code, response.content
