"""Rates and spans of time as people write them: 10/m, 50/hour, 100/5min; 30s, 2h."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

from taskhub.errors import InvalidInput

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_RATE = re.compile(r"([1-9][0-9]{0,11})\s*(?:/|per)\s*([1-9][0-9]{0,5})?\s*([a-z]+)")


class Rate(NamedTuple):
    limit: int
    seconds: int

    @classmethod
    def parse(cls, text: str) -> "Rate":
        match = _RATE.fullmatch(text.strip().lower())
        if not match or match[3] not in _UNITS:
            raise InvalidInput(f"{text!r} is not a rate. Write a count per s, m, h or d, such as 10/m or 100/5m.")
        return cls(int(match[1]), int(match[2] or 1) * _UNITS[match[3]])

    @property
    def per_second(self) -> float:
        return self.limit / self.seconds


def to_seconds(span: Any) -> Any:
    """Seconds for a timedelta or for text such as `5m`. Numbers pass unchanged."""
    if isinstance(span, timedelta):
        return span.total_seconds()
    if isinstance(span, bool) or (isinstance(span, str) and not re.fullmatch(r"\s*[0-9.]+\s*", span)):
        try:
            return Rate.parse(f"1/{span}").seconds
        except InvalidInput:
            raise ValueError("Give a number of seconds, or a span such as 30s, 5m, 2h or 7d") from None
    return span
