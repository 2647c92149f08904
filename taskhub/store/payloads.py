"""Payloads and results as JSON text that every database can store and every client can read."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from taskhub import conf
from taskhub.errors import InvalidInput, TooLarge

MASK = "********"


@cache
def _encoder(default: Callable[[Any], Any] | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=default)


def encode(value: Any, field: str, limit: int, default: Callable[[Any], Any] | None = None) -> str:
    """`value` as JSON of at most `limit` bytes; else InvalidInput, naming `field`. `default` is as in json.dumps."""
    deepest = conf.settings().max_nesting
    try:
        text = _encoder(default).encode(value)
        size = len(text) if text.isascii() else len(text.encode())
    except RecursionError:
        raise InvalidInput.of(field, f"It is nested more than {deepest} deep.") from None
    except UnicodeEncodeError:
        raise InvalidInput.of(field, "It holds half of a surrogate pair, which is not valid Unicode.") from None
    except (TypeError, ValueError) as error:
        problem = "NaN and Infinity are not JSON" if "Out of range float" in str(error) else error
        raise InvalidInput.of(field, f"It cannot be stored as JSON: {problem}.") from None
    check_size(size, field, limit)
    if size > 2 * deepest and text.count("[") + text.count("{") > deepest and _deeper(value, deepest):
        raise InvalidInput.of(field, f"It is nested more than {deepest} deep.")
    return text


def check_size(size: int, field: str, limit: int) -> None:
    if size > limit:
        raise TooLarge.of(field, f"It is {size:,} bytes, and the limit is {limit:,}.")


def _deeper(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, _NESTED)]
        if not containers:
            return False
        level = [item for container in containers for item in container]
    return True


_NESTED = (dict, list, tuple)


def dump(value: Any) -> str:
    """JSON for taskhub's own small records. It is ASCII, so it can be stored whatever the strings hold."""
    return json.dumps(value, separators=(",", ":"), default=str)


def load(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def shown(payload: str, options: str | None) -> Any:
    """A task's payload for people's eyes: with its secret arguments masked."""
    arguments = json.loads(payload)
    secret = (load(options) or {}).get("secret", ())
    return {name: MASK if name in secret else value for name, value in arguments.items()}


def shown_error(stored: str | None) -> dict[str, str] | None:
    """Only the summary: the rest is for raising the exception again in Python."""
    failure = load(stored)
    return failure and {name: failure[name] for name in ("cause", "type", "message")}


def storable(text: str, limit: int) -> str:
    """Any string as one that can be stored and sent: valid Unicode, no NUL, and cut in the middle if over `limit`."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} [… {len(text) - limit:,} characters cut …] {text[-(limit // 2) :]}"
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
