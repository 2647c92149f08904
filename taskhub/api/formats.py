"""JSON in and out, the same whatever a host project has set for DRF."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import IO, Any

from django.apps import apps
from pydantic_core import to_jsonable_python
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser, JSONParser
from rest_framework.renderers import BaseRenderer, BrowsableAPIRenderer
from rest_framework.request import Request

from taskhub import conf
from taskhub.errors import InvalidInput

JSON = "application/json"


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):  # always as wide, so that times sort as text
        return value.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    return to_jsonable_python(value, by_alias=True)


_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
_indented = json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=2, default=_plain)


def dump(data: Any, indented: bool = False) -> bytes:
    # Half of a surrogate pair, quoted in an error, comes out as its JSON escape.
    return (_indented if indented else _compact).encode(data).encode(errors="backslashreplace")


def load(body: bytes) -> Any:
    try:
        return json.loads(body)
    except RecursionError:
        raise InvalidInput.of("body", f"It is nested more than {conf.settings().max_nesting} deep.") from None
    except UnicodeDecodeError as error:
        raise InvalidInput.of("body", f"It is not valid UTF-8, at byte {error.start}.") from None
    except ValueError as error:
        raise InvalidInput.of("body", f"It is not valid JSON: {str(error).partition(';')[0]}.") from None


class Parser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return load(stream.read())


class Renderer(BaseRenderer):
    media_type = JSON
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else dump(data, bool(renderer_context and renderer_context.get("indent")))


class Browsable(BrowsableAPIRenderer):
    """DRF's pages. A view's `example` fills the form."""

    def get_raw_data_form(self, data: Any, view: Any, method: str, request: Request) -> Any:
        form = super().get_raw_data_form(data, view, method, request)
        if form and view.example:
            form.fields["_content"].initial = dump(view.example, indented=True).decode()
        return form


class Negotiation(BaseContentNegotiation):
    """A body is JSON whatever it is labelled, since `curl -d` calls it a form. Only a person's browser gets HTML."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        first, *others = renderers
        chosen = others[-1] if others and _browsing(request._request.META, request) else first
        return chosen, chosen.media_type


def _browsing(meta: Mapping[str, Any], request: Request) -> bool:
    return (
        "text/html" in meta.get("HTTP_ACCEPT", "")
        and request.query_params.get("format") != "json"
        and getattr(getattr(request._request, "user", None), "is_authenticated", False)
        and apps.is_installed("rest_framework")
    )
