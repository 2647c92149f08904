"""The OpenAPI document, generated from the views. `python manage.py openapi` writes it to `api/openapi.yaml`."""

# mypy: allow-untyped-calls

import re
import threading
from functools import cache
from http import HTTPStatus
from typing import Any

from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentIdentity, ResolvedComponent
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from rest_framework.settings import api_settings

import taskhub
from taskhub.api.formats import JSON

_DESCRIPTION = """\
Submit background tasks, follow them and fetch what they made.

Send `Authorization: Bearer <key>`; the key names the tenant. `taskhub key create` makes one, and `taskhub dev` prints
one. Paths work with and without a trailing slash. Every error has the shape `Error`.
"""
_FIRST_TAGS = ("tasks", "files", "task-types", "schedules", "dead-letters", "notifications")
_TENANT = {
    "name": "X-Tenant-Id",
    "in": "header",
    "description": "For an operator: the tenant to act as.",
    "schema": {"type": "string"},
}
_PLAIN_ERROR = {"content": {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}}, "description": ""}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}

_generating = threading.Lock()  # drf-spectacular's settings are global


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Models(OpenApiSerializerExtension):
    """taskhub's own pydantic models. The stock extension describes every model as output, and lets names collide."""

    priority = 1

    @classmethod
    def _matches(cls, target: Any) -> bool:
        return isinstance(target, type) and issubclass(target, BaseModel) and target.__module__.startswith("taskhub.")

    def get_name(self, auto_schema: Any, direction: str) -> str:
        self.map_serializer(auto_schema, direction)  # which is skipped for a name that is known already
        return str(self.target.__name__)

    def get_identity(self, auto_schema: Any, direction: str) -> Any:
        return ComponentIdentity(self.target.__name__)

    def map_serializer(self, auto_schema: Any, direction: str) -> dict[str, Any]:
        schema: dict[str, Any] = self.target.model_json_schema(
            ref_template="#/components/schemas/{model}", schema_generator=_Untitled
        )
        nested = schema.pop("$defs", {})
        seen = vars(auto_schema.registry).setdefault("taskhub_models", {})
        for name, described in (*nested.items(), (self.target.__name__, schema)):
            if seen.setdefault(name, repr(described)) != repr(described):
                raise TypeError(f"Two different models of the API are called {name}. Rename one.")
        for name, described in nested.items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, described, ComponentIdentity(name))
            auto_schema.registry.register_on_missing(component)
        return schema


class _Generator(SchemaGenerator):
    def create_view(self, callback: Any, method: str, request: Any = None) -> Any:
        """`extend_schema` builds on the project's default schema class, which in a host may be anything."""
        view = super().create_view(callback, method, request)
        default: Any = api_settings.DEFAULT_SCHEMA_CLASS
        if not issubclass(default, AutoSchema):
            extended = [kind for kind in view.schema.__class__.__mro__ if kind.__module__ == extend_schema.__module__]
            view.schema = type("Schema", (*extended, AutoSchema, default), {})()
        return view


def _spell_out_converters(endpoints: list[Any]) -> list[Any]:
    """To Django `<id>` is `<str:id>`, but drf-spectacular warns of it."""
    return [(path, re.sub(r"<(\w+)>", r"<str:\1>", route), *rest) for path, route, *rest in endpoints]


@cache
def document() -> dict[str, Any]:
    # Starting from the defaults, since a host's own settings for drf-spectacular are for its own API.
    settings = {name: value for name, value in SPECTACULAR_DEFAULTS.items() if not name.startswith("SERVE_")}
    del settings["DEFAULT_GENERATOR_CLASS"]
    settings |= {
        "TITLE": "taskhub",
        "DESCRIPTION": _DESCRIPTION,
        "VERSION": taskhub.__version__,
        "OAS_VERSION": "3.1.0",
        "SERVERS": [{"url": "http://localhost:8080"}],
        "SCHEMA_PATH_PREFIX": "/api",
        "COMPONENT_SPLIT_PATCH": False,
        "PREPROCESSING_HOOKS": [f"{__name__}.{_spell_out_converters.__name__}"],
        "POSTPROCESSING_HOOKS": [],
    }
    with _generating, patched_settings(settings):
        generator: Any = _Generator(urlconf="taskhub.urls")
        result: dict[str, Any] = generator.get_schema(public=True)
    result["tags"] = [{"name": name} for name in _FIRST_TAGS]
    result["components"]["parameters"] = {"tenant": _TENANT}
    refusals: dict[str, Any] = {}
    for path, _, method, view in generator.endpoints:
        if operation := result["paths"].get(path, {}).get(method.lower()):
            _complete(operation, refusals)
            if "requestBody" in operation and view.cls.example:
                operation["requestBody"]["content"][JSON]["example"] = view.cls.example
    result["components"]["responses"] = dict(sorted(refusals.items()))
    return result


def _complete(operation: dict[str, Any], refusals: dict[str, Any]) -> None:
    """Add what is the same for every view, and move its plain errors to `refusals`, to be described once."""
    summary, *rest = re.split(r"(?<=\.)\s+", operation.pop("description", ""), maxsplit=1)
    operation.setdefault("summary", " ".join(summary.split()).removesuffix("."))
    if rest:
        operation["description"] = rest[0]
    if any(operation.get("security", ())):
        operation.setdefault("parameters", []).append({"$ref": "#/components/parameters/tenant"})
    operation["tags"] = [tag.lower().replace(" ", "-") for tag in operation["tags"]]
    if "requestBody" in operation:
        operation["responses"].setdefault("413", _PLAIN_ERROR)
    if any(parameter.get("in") == "query" for parameter in operation.get("parameters", ())):
        operation["responses"]["414"] = {"description": "The server refuses so long an address, in plain text."}
    operation["responses"] = dict(sorted(operation["responses"].items()))
    for status, response in operation["responses"].items():
        phrase = "Content Too Large" if status == "413" else HTTPStatus(int(status)).phrase  # renamed in Python 3.13
        if response == _PLAIN_ERROR:
            name, headers = phrase.replace(" ", ""), {"headers": _RETRY_AFTER} if status in ("429", "503") else {}
            refusals[name] = {**response, "description": phrase, **headers}
            operation["responses"][status] = {"$ref": f"#/components/responses/{name}"}
        elif not response["description"]:
            response["description"] = phrase
