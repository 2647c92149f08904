"""What people give to commands: options, a payload or a time as typed, and JSON Lines."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import IO, Any, NamedTuple, TypeVar

from taskhub.cli.exits import Exit, Failure
from taskhub.errors import InvalidInput
from taskhub.rates import Rate, to_seconds

_Command = TypeVar("_Command", bound=Callable[..., Any])


class Line(NamedTuple):
    number: int
    submission: bytes  # JSON


def options(*decorators: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """Several options as one decorator."""

    def apply(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Without the options that were left out."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def payload(text: str) -> Any:
    """JSON if it is that, else the text itself, unless it starts like JSON. `-` stands for standard input."""
    if text == "-":
        text = "".join(_text(sys.stdin.buffer)).removesuffix("\n")
        if not text:  # more likely a pipe whose first half failed than a wish
            raise Failure('Standard input is empty. For an empty text, give "" as the payload.', Exit.REFUSED)
    text = text.removeprefix("\ufeff")
    try:
        return _parse(text)
    except ValueError as error:
        if text.lstrip().startswith(("{", "[", "'{")):
            hint = "Mind your shell's quoting; to send it as text, write it as a JSON string."
            raise Failure(f"The payload is not JSON: {error}. {hint}", Exit.REFUSED) from None
        return text


def span(text: str) -> float:
    """An option's type: seconds, as a number or as a span such as `5m`."""
    return float(to_seconds(text))


def past(text: str) -> str:
    """A span such as `2h` as the time that long ago. Anything else is a time, for the API to read."""
    try:
        return (datetime.now(UTC) - timedelta(seconds=Rate.parse(f"1/{text}").seconds)).isoformat()
    except (InvalidInput, OverflowError):
        return text


def lines(file: IO[bytes], shared: dict[str, Any], first: int) -> list[Line]:
    """Read a file to its end, so that a broken line is found before anything is submitted.

    Each line is a payload if `shared` names the type, else a task whose own fields win over those of `shared`.
    """
    found = []
    for number, text in enumerate(_text(file), 1):
        text = text.lstrip("\ufeff").strip()  # files that were joined have a mark at each one's start
        if not text or number < first:
            continue
        try:
            value = _parse(text)
        except ValueError as error:
            fix = "`jq -c '.[]'` turns an array into lines." if text == "[" else "Each line must hold one whole value."
            raise Failure(f"Line {number} is not JSON: {error}. {fix} Nothing was submitted.", Exit.REFUSED) from None
        if "type" not in shared and not (isinstance(value, dict) and "type" in value):
            problem = f'Line {number} is not an object with a "type". If the lines are payloads, name their type.'
            raise Failure(f"{problem} Nothing was submitted.", Exit.REFUSED)
        submission = dict(shared)
        if "idempotencyKey" in shared:
            submission["idempotencyKey"] += f":{number}"
        submission |= {"payload": value} if "type" in shared else value
        found.append(Line(number, _encoder.encode(submission).encode()))
    return found


def _text(file: IO[bytes]) -> Iterator[str]:
    try:
        yield from io.TextIOWrapper(file, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Failure("The input is not UTF-8 text. Save it as UTF-8. Nothing was submitted.", Exit.REFUSED) from None


def _parse(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except RecursionError:
        raise ValueError("It is nested too deep") from None


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}")


_decoder = json.JSONDecoder(parse_constant=_refuse)
_encoder = json.JSONEncoder(separators=(",", ":"))
