"""Pydantic's findings as taskhub's errors."""

from collections.abc import Callable, Iterable

from pydantic import ValidationError

from taskhub.errors import InvalidInput, suggestion

_MOST_REPORTED = 10


def invalid(
    error: ValidationError, known: Callable[[tuple[str, ...]], Iterable[str]], within: str = ""
) -> InvalidInput:
    """`known` gives the field names that exist under a path, for suggesting one in place of an unknown field."""
    fields: dict[str, list[str]] = {}
    for found in error.errors(include_url=False, include_input=False)[:_MOST_REPORTED]:
        path = tuple(ascii(part)[1:-1][:100] if isinstance(part, str) else str(part) for part in found["loc"])
        if found["type"] == "extra_forbidden":
            problem = f"Unknown field.{suggestion(path[-1], known(path[:-1]))}"
        else:
            problem = found["msg"].removeprefix("Value error, ").rstrip(".") + "."
        fields.setdefault(".".join(filter(None, (within, *path))) or "body", []).append(problem)
    return InvalidInput.of_fields(fields)
