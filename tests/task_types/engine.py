import logging
import time

from taskhub import Backoff, PermanentError, current, task
from tests.harness import ledger

log = logging.getLogger(__name__)


@task(name="engine.autoretry", autoretry_for=(KeyError,), retry_backoff=1, retry_jitter=False, max_retries=2)
def autoretry(error: str):
    raise {"key": KeyError, "value": ValueError, "permanent": PermanentError}[error]("no")


@task(name="engine.own_backoff", backoff=Backoff(initial=0.01, multiplier=3, jitter=0))
def own_backoff():
    raise ValueError("no")


@task(name="engine.countdown", bind=True)
def countdown(self, left):
    if left:
        raise self.retry(args=(left - 1,), countdown=0.01, queue="engine.mail", priority=9)
    return self.request.retries


@task(name="engine.mail", queue="engine.mail", priority=7)
def mail():
    return "sent"


@task(name="engine.brief", public=True, time_limit=5)
def brief():
    pass


@task(name="engine.urgent")
def urgent():
    ledger.write("start", "urgent")
    if current().attempt == 1:
        raise ValueError("Only the first time.")


@task(name="engine.two_at_once", concurrency=2)
def two_at_once():
    ledger.write("start")
    time.sleep(0.1)
    ledger.write("end")


@task(name="engine.paced", rate_limit="10/s")
def paced():
    ledger.write("start")


@task(name="engine.repeatable", repeatable=True, max_retries=0)
def repeatable(n: int):
    if n % 100 == 99:
        raise ValueError(n)
    return n * 2 if n % 2 else None


@task(name="engine.logs")
def logs(n: int):
    if n % 3:
        log.info("Line %d.", n)


@task(name="engine.logs_repeatably", repeatable=True)
def logs_repeatably(n: int):
    logs.run(n)


@task(name="engine.fails_at_first", backoff=Backoff(initial=0.01))
def fails_at_first(times: int):
    if current().attempt <= times:
        raise ValueError("Not yet.")
    return current().attempt
