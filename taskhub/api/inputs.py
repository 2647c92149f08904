"""Bodies and query strings, described by pydantic models whose names are camelCase outside."""

import re
from typing import Annotated, Any, TypeVar, get_type_hints

from django.http import QueryDict
from drf_spectacular.utils import OpenApiParameter
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, create_model, field_validator
from pydantic.alias_generators import to_camel

from taskhub.celery.validation import invalid
from taskhub.errors import InvalidInput
from taskhub.store import payloads

Parsed = TypeVar("Parsed", bound=BaseModel)

_FOR_EVERY_PATH = ("tenant", "format")


class Shape(BaseModel):
    """An answer, as the OpenAPI document describes it."""

    model_config = ConfigDict(alias_generator=to_camel)


def shape_of(record: type) -> Any:
    """A base for the Shape of a named tuple that is answered field for field."""
    return create_model(record.__name__, __base__=Shape, **get_type_hints(record))


class Input(BaseModel):
    """A body or a query string. An unknown field is refused."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _text_is_storable(cls, value: Any) -> Any:
        return _storable(value) if isinstance(value, str) else value


def _storable(text: str) -> str:
    if payloads.storable(text, len(text)) != text:
        raise ValueError("It holds a NUL or half of a surrogate pair")
    return text


Text = Annotated[str, AfterValidator(_storable)]  # for strings inside lists, which `Input` does not look into


def parse(model: type[Parsed], data: Any) -> Parsed:
    if not isinstance(data, dict):
        raise InvalidInput.of("body", "It must be a JSON object.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        names = [field.alias or name for name, field in model.model_fields.items()]
        raise invalid(error, lambda path: () if path else names) from None


def parse_query(model: type[Parsed], query: QueryDict) -> Parsed:
    """An empty parameter counts as absent, and a repeated one as its values joined by commas."""
    given = {name: ",".join(filter(None, values)) for name, values in query.lists() if name not in _FOR_EVERY_PATH}
    return parse(model, {name: value for name, value in given.items() if value})


def restore_plus(value: Any) -> Any:
    """A query string turns the + of an offset into a space."""
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", value[:100]) if isinstance(value, str) else value


def parameters(model: type[BaseModel]) -> list[OpenApiParameter]:
    """A query model as `extend_schema(parameters=…)`."""
    schema = model.model_json_schema()
    found = []
    for name, described in schema["properties"].items():
        kind = {**described.pop("anyOf", [{}])[0], **described}
        kind = {key: value for key, value in kind.items() if key != "title" and value is not None}
        required = name in schema.get("required", ())
        found.append(OpenApiParameter(name, kind, required=required, description=kind.pop("description", "")))
    return found
