"""Pages of a list: `limit` with `cursor` or `offset`, answered as `{"results", "next"}`."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from pydantic import Field, TypeAdapter

from taskhub.api.inputs import Input, Shape, Text
from taskhub.errors import InvalidInput

_Row = TypeVar("_Row", bound=Model)
_Item = TypeVar("_Item")

_POSITION = TypeAdapter(tuple[Text | int, Text | int])


class PageQuery(Input):
    limit: int = Field(default=50, ge=1, le=500)
    cursor: str | None = Field(default=None, description="The `next` of the page before.")
    offset: int = Field(default=0, ge=0, le=10_000, description="Rows to skip. For going further, use `cursor`.")


class Page(Shape, Generic[_Item]):
    results: list[_Item]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


def page(rows: QuerySet[_Row], query: PageQuery, by: str) -> tuple[list[_Row], str | None]:
    """One page in the order `by` (a column that is never null, such as "-died_at"), and the next one's cursor."""
    column, sign, beyond = (by[1:], "-", "lt") if by.startswith("-") else (by, "", "gt")
    if query.cursor:
        value, key = position(rows.model, column, query.cursor)
        tied = Q(**{f"{column}__{beyond}": value}) | Q(**{f"pk__{beyond}": key})
        rows = rows.filter(tied, **{f"{column}__{beyond}e": value})
    return cut(list(rows.order_by(by, f"{sign}pk")[query.offset : query.offset + query.limit + 1]), query, column)


def cut(rows: list[_Item], query: PageQuery, column: str) -> tuple[list[_Item], str | None]:
    """A page and the next one's cursor, from rows that were read with one to spare."""
    if len(rows) <= query.limit:
        return rows, None
    last: Any = rows[query.limit - 1]
    value = getattr(last, column)
    text = json.dumps([value.isoformat() if isinstance(value, datetime) else value, last.pk], default=str)
    return rows[: query.limit], urlsafe_b64encode(text.encode()).decode().rstrip("=")


def position(model: type[Model], column: str, cursor: str) -> tuple[Any, Any]:
    """The column's value and the primary key that a cursor stands for."""
    field: Any = model._meta.get_field(column)
    try:
        value, key = _POSITION.validate_json(urlsafe_b64decode(cursor + "=="))
        value = field.to_python(value)
        return value.astimezone(UTC) if isinstance(value, datetime) else value, model._meta.pk.to_python(key)
    except (ValueError, TypeError, OverflowError, ValidationError):
        raise InvalidInput.of("cursor", "It must be the `next` of an earlier page.") from None
