"""Task types for the measures of taskhub by itself."""

import logging
import time
from typing import Any

from taskhub import task

log = logging.getLogger(__name__)


@task(name="nothing", public=True)
def nothing(value: Any = None) -> None:
    pass


@task(name="nothing_repeatable", repeatable=True)
def nothing_repeatable() -> None:
    pass


@task(name="one_line")
def one_line() -> None:
    log.info("There was nothing to do.")


@task(name="nap")
def nap(seconds: float) -> list[float]:
    started = time.time()
    time.sleep(seconds)
    return [started, time.time()]


@task(name="mirror", public=True)
def mirror(value: Any) -> Any:
    return value


@task(name="always_fails", public=True, backoff={"initial": 0.05})
def always_fails() -> None:
    raise ValueError("It always fails.")
