"""Values to and from rows. Plain JSON is stored as it is; anything else as the serializer's bytes, with a preview."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from celery import Celery
from kombu import serialization
from pydantic_core import to_jsonable_python

from taskhub import conf
from taskhub.celery.arguments import named
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput, TooLarge
from taskhub.store import payloads
from taskhub.store.records import Sent

Call = tuple[Sequence[Any], dict[str, Any], dict[str, Any]]  # args, kwargs, and the canvas that follows

_NO_PREVIEW = '{"preview":"It cannot be shown as JSON."}'


def _pack(shown: Any, whole: Any, serializer: str, field: str, limit: int, strict: bool) -> tuple[str, bytes | None]:
    """`whole` is None where `shown` says it all. `strict` refuses what JSON cannot show, such as NaN."""
    if serializer == "json" and whole is None:
        try:
            return payloads.encode(shown, field, limit), None
        except TooLarge:
            raise
        except InvalidInput:
            pass
    try:
        preview = payloads.encode(shown, field, limit, _jsonable)
    except InvalidInput:
        if strict and serializer == "json":
            raise
        preview = _NO_PREVIEW
    content_type, encoding, data = serialization.dumps(shown if whole is None else whole, serializer)
    body = data.encode(encoding) if isinstance(data, str) else data
    payloads.check_size(len(body), field, limit)
    return preview, f"{content_type};{encoding};".encode() + body


def _jsonable(value: Any) -> Any:
    if hasattr(value, "__next__"):  # showing an iterator would use it up
        return f"<{type(value).__name__}>"
    return to_jsonable_python(value, bytes_mode="base64", fallback=lambda other: f"<{type(other).__name__}>")


def _unpack(body: bytes | memoryview, accept: Any) -> Any:
    content_type, encoding, data = bytes(body).split(b";", 2)
    accepted = serialization.prepare_accept_content(accept)
    return serialization.loads(data, content_type.decode(), encoding.decode(), accept=accepted)


def pack_call(
    kind: TaskType | None, args: Sequence[Any], kwargs: Mapping[str, Any], canvas: dict[str, Any], serializer: str
) -> tuple[str, bytes | None]:
    """A call's `payload` and `body`."""
    shown = named(kind.arguments.positional if kind else (), args, kwargs)
    limit, strict = conf.settings().max_payload_bytes, bool(kind and kind.native)
    if serializer == "json" and not any(canvas.values()):
        payload, body = _pack(shown, None, serializer, "payload", limit, strict)
        if body is None:
            return payload, None
    return _pack(shown, (args, kwargs, canvas), serializer, "payload", limit, strict)


def unpack_call(kind: TaskType, row: Sent) -> Call:
    if row.body is not None:
        args, kwargs, canvas = _unpack(row.body, kind.task.app.conf.accept_content)
        return args, kwargs, canvas
    if not row.codec:
        return [], kind.arguments.parse(row.payload), {}
    arguments = json.loads(row.payload)
    return [arguments.pop(name) for name in list(arguments)[: row.positional]], arguments, {}


def pack_result(kind: TaskType, value: Any, serializer: str) -> tuple[str, bytes | None]:
    """A result's `result` and `result_body`."""
    if value is None:
        return "null", None
    return _pack(value, None, serializer, "result", conf.settings().max_result_bytes, kind.native)


def unpack_result(app: Celery, result: str | None, body: bytes | memoryview | None) -> Any:
    if body is None:
        return payloads.load(result)
    return _unpack(body, app.conf.result_accept_content or app.conf.accept_content)
