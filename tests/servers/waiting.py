"""Waiting on a condition instead of sleeping."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Return the first truthy value of `condition`. An exception counts as "not yet"."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        error = None
        try:
            if value := condition():
                return value
        except Exception as raised:
            error = raised
        if time.monotonic() >= deadline:
            last = f"last error: {error!r}" if error else f"last value: {value!r}"
            raise AssertionError(f"Timed out after {timeout:g} s waiting for {what}; {last}") from error
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
