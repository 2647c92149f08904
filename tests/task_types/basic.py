import os
import signal
import time
from typing import Any

from taskhub import PermanentError, current, task
from tests.harness import ledger


@task(name="echo", public=True)
def echo(value: Any = None):
    return value


@task(name="fail", public=True)
def fail(message: str = "It failed.", times: int = 1000, permanent: bool = False):
    """Fails its first `times` attempts."""
    ledger.write("start")
    if current().attempt <= times:
        raise (PermanentError if permanent else ValueError)(message)
    return "recovered"


@task(name="crash", public=True)
def crash():
    ledger.write("start")
    os.kill(os.getpid(), signal.SIGKILL)


@task(name="mark", public=True)
def mark(seconds: float = 0, label: str = "", until: str = ""):
    """Records its start and end outside taskhub. With `until`, it runs until the test opens that gate."""
    ledger.write("start", label)
    time.sleep(seconds)
    if until:
        ledger.pass_gate(until)
    ledger.write("end", label)


@task(name="private")
def private():
    return "private"
