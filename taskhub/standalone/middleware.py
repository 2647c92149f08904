"""The standalone service's own middleware."""

from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import get_resolver

Handler = Callable[[HttpRequest], HttpResponseBase]

_PROBES = ("/health", "/metrics")  # called by a container's or pod's own address


def front(get_response: Handler) -> Handler:
    """Checks the host name, and takes calls with a key straight to their view: what follows is for browsers."""

    resolve = lru_cache(maxsize=256)(get_resolver().resolve)

    def handle(request: HttpRequest) -> HttpResponseBase:
        path = request.path_info
        if not path.startswith(_PROBES):
            request.get_host()
        if path.startswith("/api/") and request.META.get("HTTP_AUTHORIZATION", "").startswith("Bearer "):
            match = request.resolver_match = resolve(path)
            answer = match.func(request, *match.args, **match.kwargs)
            return answer.render() if hasattr(answer, "render") else answer  # type: ignore[no-any-return]
        response = get_response(request)
        if request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = True
        return response

    return handle
