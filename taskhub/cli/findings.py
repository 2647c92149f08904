from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One line of `taskhub doctor`."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
