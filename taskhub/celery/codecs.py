"""Values to and from rows. Plain JSON is stored as it is; anything else as the serializer's bytes, with a preview."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from celery import Celery
from celery.exceptions import TaskRevokedError, TimeLimitExceeded, WorkerLostError
from celery.result import ResultBase
from celery.utils.serialization import get_pickleable_exception
from kombu import serialization
from pydantic_core import to_jsonable_python

from taskhub import conf
from taskhub.celery.arguments import named
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput, TooLarge
from taskhub.store import payloads
from taskhub.store.records import Failure, Sent

Call = tuple[Sequence[Any], dict[str, Any], dict[str, Any]]  # args, kwargs, and the canvas that follows

_ERROR_BYTES = 16_000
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
    body = serialize(shown if whole is None else whole, serializer)
    payloads.check_size(len(body), field, limit)
    return preview, body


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
    if row.body is None and not row.codec:
        return [], kind.arguments.parse(row.payload), {}
    return unpack_message(kind.task.app, row.payload, row.positional, row.body)


def unpack_message(app: Celery, payload: str, positional: int, body: bytes | memoryview | None) -> Call:
    if body is not None:
        args, kwargs, canvas = _unpack(body, app.conf.accept_content)
        return args, kwargs, canvas
    arguments = json.loads(payload)
    return [arguments.pop(name) for name in list(arguments)[:positional]], arguments, {}


def serialize(value: Any, serializer: str) -> bytes:
    """The serializer's bytes, after the names that `_unpack` needs."""
    content_type, encoding, data = serialization.dumps(value, serializer)
    return f"{content_type};{encoding};".encode() + (data.encode(encoding) if isinstance(data, str) else bytes(data))


def pack_result(kind: TaskType, value: Any, serializer: str) -> tuple[str, bytes | None]:
    """A result's `result` and `result_body`."""
    if value is None:
        return "null", None
    value = value.as_tuple() if isinstance(value, ResultBase) else value
    return _pack(value, None, serializer, "result", conf.settings().max_result_bytes, kind.native)


def unpack_result(app: Celery, result: str | None, body: bytes | memoryview | None) -> Any:
    if body is None:
        return payloads.load(result)
    return _unpack(body, app.conf.result_accept_content or app.conf.accept_content)


def pack_error(app: Celery, error: BaseException) -> dict[str, Any]:
    """What is needed to raise an exception again elsewhere: a Failure's `extra`."""
    try:
        arguments = payloads.load(payloads.encode(error.args, "error", _ERROR_BYTES, repr))
    except Exception:
        arguments = [Failure.of(error).message]
    kind = type(error)
    packed = {"exc_type": kind.__qualname__, "exc_module": kind.__module__, "exc_message": arguments}
    if app.conf.result_serializer == "pickle":
        with suppress(Exception):
            if len(pickled := serialize(get_pickleable_exception(error), "pickle")) <= _ERROR_BYTES:
                packed["pickled"] = b64encode(pickled).decode()
    return {"exception": packed}


def unpack_error(app: Celery, text: str | None) -> BaseException:
    """The exception for a row's `error`."""
    error = payloads.load(text)
    if "exception" not in error:
        kind = {"timeout": TimeLimitExceeded, "crash": WorkerLostError}.get(error["cause"], TaskRevokedError)
        return cast(BaseException, kind(error["message"]))
    packed = error["exception"]
    if "pickled" in packed and app.conf.result_serializer == "pickle":
        packed = unpack_result(app, None, b64decode(packed["pickled"]))
    exception: BaseException = app.backend.exception_to_python(packed)
    if "because" in error:
        exception.__cause__ = unpack_error(app, error["because"])
    return exception


def revocation(reason: str) -> str:
    """An `error` for steps that will not run, though nothing failed."""
    return error_text(Failure("cancelled", "TaskRevokedError", reason))


def error_text(failure: Failure) -> str:
    return payloads.dump({**failure.summary(), **failure.extra})
