"""For the tests of taskhub.testing."""

from datetime import date

from django.contrib.auth.models import Group
from django.db import transaction

from taskhub import current, task


@task(name="checkout.order")
def order(item: str, day: date | None = None):
    transaction.on_commit(lambda: receipt.delay(item))
    return item.upper()


@task(name="checkout.receipt")
def receipt(item: str):
    current().progress(1, 1)


@task(name="checkout.flaky", backoff={"initial": 60, "multiplier": 1, "jitter": 0})
def flaky():
    raise ConnectionError("The shop is closed.")


@task(name="checkout.register", max_retries=0)
def register(name: str):
    Group.objects.create(name=name)


@task(name="checkout.regret", atomic=True, max_retries=0)
def regret(name: str):
    Group.objects.create(name=name)
    receipt.delay(name)
    raise ValueError("No.")


@task(name="checkout.forever")
def forever():
    forever.delay()
