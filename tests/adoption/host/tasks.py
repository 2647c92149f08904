"""Tasks written for stock Celery."""

import os
import signal
import time
from pathlib import Path

import journal
from celery import chain, group, shared_task
from celery.exceptions import Ignore, MaxRetriesExceededError, Reject, SoftTimeLimitExceeded
from shop.celery import app, back_office


def hooked(**options):
    return shared_task(base=journal.Hooked, **options)


def gate(name):
    return Path(os.environ["HOST_FOLDER"], f"gate-{name}")


def pass_gate(name):
    while not gate(name).exists():
        time.sleep(0.01)


class Declined(Exception):
    """Its `code` is not among its `args`."""

    def __init__(self, message, code=None):
        super().__init__(message)
        self.code = code


@hooked()
def add(x, y):
    return x + y


@hooked()
def total(numbers):
    return sum(numbers)


@hooked()
def echo(*args, **kwargs):
    return [args, kwargs]


@hooked()
def fail(*_):
    raise Declined("no", code=402)


@hooked()
def node(*inputs, name, fails=False):
    if fails:
        raise Declined(name)
    return {name: inputs}


@hooked(bind=True)
def request(self, *names):
    return [self.request.get(name) for name in names]


@hooked(bind=True)
def mail_route(self):
    return self.request.delivery_info["routing_key"]


@hooked(serializer="pickle")
def pickled(value):
    return repr(value)


@hooked()
def unserializable():
    return object


@hooked(ignore_result=True)
def quiet(value):
    return value


@hooked(bind=True, max_retries=2, default_retry_delay=0.01)
def flaky(self, failures, exc=True):
    if self.request.retries < failures:
        raise self.retry(exc=Declined("again") if exc else None)
    return self.request.retries


@hooked(bind=True, max_retries=1)
def gives_up(self):
    try:
        self.retry(countdown=0)
    except MaxRetriesExceededError:
        return "gave up"


@hooked(bind=True, autoretry_for=(Declined,), retry_kwargs={"max_retries": 2, "countdown": 0})
def automatic(self, error):
    raise {"declined": Declined, "key": KeyError}[error](self.request.retries)


@hooked(bind=True)
def retry_later(self):
    raise self.retry(exc=Declined("later"), countdown=3600)


@hooked(bind=True, track_started=True)
def progress(self, name):
    pass_gate(f"{name}-1")
    self.update_state(state="PROGRESS", meta={"current": 1, "total": 2})
    pass_gate(f"{name}-2")
    return "done"


@hooked()
def blocked(name):
    pass_gate(name)
    return name


@hooked(bind=True)
def ignoring(self, *_, state=None):
    if state:
        self.update_state(state=state, meta={"why": "because"})
    raise Ignore


@hooked(bind=True, acks_late=True)
def rejecting(self, requeue):
    if not gate("rejected").exists() or not requeue:
        gate("rejected").touch() if requeue else None
        raise Reject("not now", requeue=requeue)
    return "second time"


@hooked(soft_time_limit=2)
def tidy():
    try:
        time.sleep(60)
    except SoftTimeLimitExceeded:
        return "tidied"


@hooked(time_limit=2)
def stuck():
    time.sleep(60)


@hooked()
def crash():
    os.kill(os.getpid(), signal.SIGKILL)


@hooked()
def spawn(n):
    return group(add.s(i, i) for i in range(n))().id and "spawned"


@hooked(bind=True)
def replaced(self, x, by):
    ways = {
        "task": add.s(x, 10),
        "chain": chain(add.s(x, 1), add.s(2)),
        "group": group(add.s(x, 1), add.s(x, 2)),
        "chord": group(add.s(x, 1), add.s(x, 2)) | total.s(),
        "itself": replaced.s(x + 1, "task"),
        "failure": fail.s() | add.s(1),
    }
    return self.replace(ways[by])


@hooked(bind=True)
def widen(self, x):
    self.add_to_chord(add.s(x, 100))
    return x


@hooked(bind=True)
def cut_chain(self, x):
    self.request.chain = None
    return x


@shared_task
def errback(request, exc, traceback):
    journal.write(f"errback {journal.kind(exc)} {getattr(exc, 'code', None)}", request.id)


@hooked()
def old_errback(task_id):
    return "told"


class Greeter(journal.Hooked):
    name = "greeter"

    def run(self, who):
        return f"hello {who}"


class Wrapping(journal.Hooked):
    def __call__(self, *args, **kwargs):
        return ["wrapped", super().__call__(*args, **kwargs)]

    def apply_async(self, args=None, kwargs=None, **options):
        return super().apply_async(args, {**(kwargs or {}), "added": True}, **options)


greeter = app.register_task(Greeter())


@shared_task(base=Wrapping)
def wrapped(**kwargs):
    return kwargs


@back_office.task(base=journal.Hooked)
def audit(x):
    return x


@shared_task
def pid():
    return os.getpid()
