"""Where taskhub differs, as the table in docs/adopting.md says."""

from datetime import UTC, datetime, timedelta

import django
from django.db import transaction
from shop.celery import app

import tasks
from scenarios.stage import end, get, heard, raised, scenario
from tasks import add, errback


@scenario
def state_of_an_ignored_result():
    heard("postrun", result := tasks.quiet.delay(1))
    return app.AsyncResult(result.id).state


@scenario
def forget():
    get(result := add.delay(1, 1))
    result.forget()
    return app.AsyncResult(result.id).state


@scenario
def rollback():
    def send():
        with transaction.atomic(using=getattr(django.conf.settings, "TASKHUB_DATABASE", "default")):
            add.delay(1, 1)
            raise KeyError

    raised(send)
    get(add.delay(2, 2))


@scenario
def get_before_commit():
    get(add.delay(0, 0))
    with transaction.atomic(using=getattr(django.conf.settings, "TASKHUB_DATABASE", "default")):
        return raised(lambda: get(add.delay(1, 1))), raised(lambda: get((add.s(1, 1) | add.s(1))()))


@scenario
def killed_process():
    result = tasks.crash.apply_async(link_error=errback.s())
    return end(result), heard("failure", result)


@scenario
def steps_after_an_ignore():
    result = (tasks.ignoring.s() | add.s(1))()
    heard("postrun", result.parent)
    return result.state


@scenario
def steps_after_an_expiry():
    past = datetime.now(UTC) - timedelta(seconds=1)
    result = (add.s(1, 1).set(expires=past).on_error(errback.s()) | add.s(1))()
    heard("revoked", result.parent)
    return result.state
