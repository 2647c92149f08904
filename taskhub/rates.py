"""Rates as people write them: 10/m, 50/hour, 100/5min."""

import re
from typing import NamedTuple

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
