"""Steps for workflows."""

import os
import signal
import time
from pathlib import Path

from celery import group

from taskhub import PermanentError, current, task
from tests.harness import ledger


@task(name="steps.plus", max_retries=100, backoff={"initial": 0})
def plus(x, y=1, seconds=0, until=""):
    ledger.write("start")
    time.sleep(seconds)
    if until:
        ledger.pass_gate(until)
    return x + y


@task(name="steps.total", max_retries=100, backoff={"initial": 0})
def total(numbers):
    ledger.write("total")
    return sum(numbers)


@task(name="steps.fragile", public=True)
def fragile(x: int = 0, mended: str = "never"):
    """Dies unless the gate `mended` is open."""
    if not ledger.gate(os.environ["LEDGER_FOLDER"], mended).exists():
        raise PermanentError("It is broken.")
    return x


@task(name="steps.errback")
def errback(request, exc, traceback, label="", dies_once=False):
    flag = Path(os.environ["LEDGER_FOLDER"], f"errback-{label}")
    if dies_once and not flag.exists():
        flag.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    ledger.write(f"errback {label}", f"{request.id} {type(exc).__name__}")


@task(name="steps.fan_out", bind=True, public=True, atomic=True)
def fan_out(self, n: int, until: str = "", fails: bool = False):
    members = [fragile.s(7, mended="replacement") if fails else plus.s(i, until=until) for i in range(n)]
    return self.replace(group(members) | total.s())


@task(name="steps.widen", bind=True)
def widen(self, x):
    self.add_to_chord(plus.s(x, 100))
    return x


@task(name="steps.tenant")
def tenant(*_):
    return current().tenant


@task(name="steps.large")
def large(size):
    return "x" * size


@task(name="steps.again", bind=True)
def again(self, until):
    ledger.pass_gate(until)
    raise self.retry(countdown=0)
