"""A task function's parameters: naming the arguments of a call, and checking a JSON payload against its annotations."""

import inspect
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, get_type_hints

from celery import Task
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from taskhub.celery.validation import invalid
from taskhub.errors import InvalidInput

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def named(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments as one object, the positional ones first."""
    if len(args) > len(names) or (kwargs and not kwargs.keys().isdisjoint(names[: len(args)])):
        names = [name if name not in kwargs else f"args[{i}]" for i, name in enumerate(names)]
        names += [f"args[{i}]" for i in range(len(names), len(args))]
    return {**dict(zip(names, args, strict=False)), **kwargs}


class Arguments:
    def __init__(self, name: str, task: Task) -> None:
        self._name = name
        self._function = getattr(task, "_orig_run", task.run)
        self._parameters = list(inspect.signature(self._function).parameters.values())
        self.positional = [parameter.name for parameter in self._parameters if parameter.kind in _POSITIONAL]
        self.keywords = [parameter.name for parameter in self._parameters if parameter.kind in _NAMED]

    @cached_property
    def _model(self) -> type[BaseModel]:
        hints = get_type_hints(self._function, include_extras=True)
        # Fields get neutral names: a parameter may be called `schema`, `copy` or `_hidden`.
        fields: dict[str, Any] = {
            f"field_{self.keywords.index(p.name)}": (
                hints.get(p.name, Any),
                Field(... if p.default is p.empty else p.default, alias=p.name),
            )
            for p in self._parameters
            if p.kind in _NAMED
        }
        open_ended = any(p.kind is p.VAR_KEYWORD for p in self._parameters)
        config = ConfigDict(
            extra="allow" if open_ended else "forbid", allow_inf_nan=False, arbitrary_types_allowed=True
        )
        return create_model(self._name, __config__=config, **fields)

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of a payload."""
        return self._model.model_json_schema()

    def from_payload(self, payload: Any) -> dict[str, Any]:
        """Keyword arguments from an object, a string that holds one, or a lone value for the first parameter."""
        if isinstance(payload, str) and payload.lstrip("\ufeff \t\r\n").startswith("{"):
            with suppress(ValueError, RecursionError):
                payload = json.loads(payload.lstrip("\ufeff"))
        if payload is None or isinstance(payload, dict):
            return payload or {}
        if not self.keywords:
            raise InvalidInput.of("payload", f"{self._name} has no parameter to take this value. Send an object.")
        return {self.keywords[0]: payload}

    def parse(self, payload: str) -> dict[str, Any]:
        """The keyword arguments that a JSON object stands for, converted to the annotated types."""
        try:
            parsed = self._model.model_validate_json(payload)
        except ValidationError as error:
            raise invalid(error, lambda path: () if path else self.keywords, "payload") from None
        given, values = parsed.model_fields_set, parsed.__dict__
        arguments = {name: values[f"field_{i}"] for i, name in enumerate(self.keywords) if f"field_{i}" in given}
        return {**(parsed.model_extra or {}), **arguments}
