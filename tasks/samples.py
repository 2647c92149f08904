"""Sample task types. Annotations are checked when a task is submitted over HTTP."""

import logging
import time
from typing import Annotated, Any

from pydantic import Field

from taskhub import FileName, current, save_file, task

log = logging.getLogger(__name__)

Seconds = Annotated[float, Field(ge=0, le=30)]


@task(name="add", public=True)
def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


@task(name="sleep", public=True)
def sleep(seconds: Seconds) -> dict[str, float]:
    """Wait for up to 30 seconds."""
    time.sleep(seconds)
    return {"slept": seconds}


@task(name="reverse", public=True)
def reverse(text: str) -> str:
    """Reverse a text."""
    return text[::-1]


@task(name="file_write", public=True)
def file_write(filename: FileName, content: str) -> dict[str, Any]:
    """Store a text as a file of this task, for its tenant to download."""
    return save_file(filename, content)


@task(name="fibonacci", public=True)
def fibonacci(n: Annotated[int, Field(ge=0, le=1000)]) -> int:
    """The nth Fibonacci number, counting from fibonacci(0) = 0."""
    this, following = 0, 1
    for _ in range(n):
        this, following = following, this + following
    return this


@task(name="word_count", public=True)
def word_count(text: str) -> dict[str, int]:
    """Count the words, lines and characters of a text."""
    return {"words": len(text.split()), "lines": len(text.splitlines()), "characters": len(text)}


@task(name="demo", public=True)
def demo(shouldFail: bool = False, seconds: Seconds = 1, **ignored: Any) -> dict[str, Any]:
    """Work for a while, reporting progress, then succeed or fail as asked."""
    me, steps = current(), 10
    log.info("Working for %g s.", seconds)
    for step in range(1, steps + 1):
        time.sleep(seconds / steps)
        me.progress(step, steps)
    if shouldFail:
        raise RuntimeError("This demo task was asked to fail.")
    return {"worker": me.worker, "attempt": me.attempt}
