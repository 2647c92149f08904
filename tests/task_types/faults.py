"""Task types for the fault tests and the chaos run. Each writes its starts to the ledger."""

import logging
import os
import signal
import time
from contextlib import suppress
from datetime import timedelta

from celery import shared_task
from celery.exceptions import SoftTimeLimitExceeded
from django.apps import apps

from taskhub import Backoff, TaskCancelled, current, publish, task
from tests.harness import ledger

log = logging.getLogger(__name__)

QUICKLY = Backoff(initial=0.05, max=0.2)


def behave(seconds=0.0, until="", stubborn=False, fails=0, crashes=0):
    """Work for `seconds` or `until` a gate opens; then fail or crash in the first `fails` or `crashes` attempts."""
    ledger.write("start")
    if seconds:
        time.sleep(seconds)
    while until:
        with suppress(*(SoftTimeLimitExceeded, TaskCancelled) if stubborn else ()):
            ledger.pass_gate(until)
            break
        ledger.write("ignored")
    if current().attempt <= crashes:
        os.kill(os.getpid(), signal.SIGKILL)
    if current().attempt <= fails:
        raise ValueError("It was told to fail.")
    ledger.write("end")
    return f"{current().id}/{current().attempt}"


@task(name="faults.work", public=True, backoff=QUICKLY)
def work(**how):
    return behave(**how)


@task(name="faults.repeatable", public=True, backoff=QUICKLY, repeatable=True)
def repeatable(**how):
    return behave(**how)


def _hang(*_):
    ledger.pass_gate("never")


@task(name="faults.bad_hook", public=True, repeatable=True, max_retries=0, time_limit=1, on_failure=_hang)
def bad_hook(**how):
    return behave(**how)


@task(name="faults.once", public=True, max_retries=0)
def once(**how):
    return behave(**how)


@shared_task(name="faults.stock")
def stock(**how):
    """A plain Celery task, whose author never said that it may run again."""
    return behave(**how)


@task(name="faults.atomic", public=True, backoff=QUICKLY, atomic=True)
def atomic(**how):
    """Leaves a row, a task and a message, each named after this attempt."""
    stamp = f"{current().id}/{current().attempt}"
    apps.get_model("auth.Group").objects.create(name=stamp)
    follow_up.delay(stamp)
    publish("faults", stamp)
    return behave(**how)


@task(name="faults.follow_up", backoff=QUICKLY)
def follow_up(stamp):
    return behave()


@task(name="faults.limited", soft_time_limit=0.3, time_limit=0.8, max_retries=0)
def limited(**how):
    return behave(**how)


@task(name="faults.fleeting", keep=timedelta(0))
def fleeting():
    log.info("Soon gone.")


@task(name="faults.eternal", keep=timedelta.max)
def eternal():
    pass


@task(name="faults.introspect", public=True, backoff=QUICKLY)
def introspect(lines: int = 1, until: str = "", crashes: int = 0):
    me = current()
    for line in range(lines):
        log.info("Attempt %d, line %d.", me.attempt, line)
    me.progress(1, 2, "Half way.")
    behave(until=until, crashes=crashes)
    return {"id": me.id, "attempt": me.attempt, "tenant": me.tenant, "child": follow_up.delay("").id}


if os.environ.get("FAULTS_NEW_RELEASE"):

    @task(name="faults.new")
    def new():
        return behave()


class Unspeakable(Exception):
    def __str__(self):
        raise RuntimeError("no text")

    __repr__ = __str__


class Exiting(Exception):
    def __str__(self):
        raise SystemExit


class Unrebuildable(Exception):
    def __init__(self, *, needs):
        super().__init__(needs, lambda: None, float("nan"))


def _cycle():
    items = []
    items.append(items)
    return items


def _nested(wrap, depth=5000):
    value = None
    for _ in range(depth):
        value = wrap(value)
    return value


def _caused(cause):
    error = ValueError("One of many.")
    error.__cause__ = cause
    return error


AWKWARD_ERRORS = {
    "nul": lambda: ValueError("a\0b"),
    "surrogate": lambda: ValueError("half \ud83d of a pair"),
    "emoji": lambda: ValueError("🎉 漢字"),
    "huge": lambda: ValueError("x" * 20_000_000),
    "bytes": lambda: ValueError(b"\xff\xfe"),
    "cyclic": lambda: ValueError(_cycle()),
    "deep": lambda: ValueError(_nested(lambda inner: [inner])),
    "chained": lambda: _nested(_caused, 3000),
    "unspeakable": Unspeakable,
    "exiting": Exiting,
    "unrebuildable": lambda: Unrebuildable(needs=object()),
    "long name": lambda: type("Long" * 500, (Exception,), {})("A long name."),
    "group": lambda: ExceptionGroup("Several.", [Unspeakable(), ValueError("\0")]),
    "exit": lambda: SystemExit(3),
    "interrupt": KeyboardInterrupt,
    "memory": MemoryError,
}
AWKWARD_RESULTS = {
    "nan": lambda: float("nan"),
    "surrogate": lambda: "\ud83d",
    "huge": lambda: "x" * 20_000_000,
    "cyclic": _cycle,
    "deep": lambda: _nested(lambda inner: [inner]),
    "object": object,
    "unspeakable": Unspeakable,
    "long number": lambda: 10**5000,
}


@task(name="faults.raises", max_retries=0)
def raises(which):
    log.info("A log line with \0 and \ud83d.")
    raise AWKWARD_ERRORS[which]()


@task(name="faults.returns")
def returns(which):
    return AWKWARD_RESULTS[which]()
