"""taskhub as shipped."""

import os
from collections.abc import Iterable

from django.apps import apps

from benchmarks import probe
from taskhub import task


@task(name="noop", public=True, repeatable="BENCH_REPEATABLE" in os.environ)
def noop(n: int) -> None:
    probe.mark(n)


def submit(numbers: Iterable[int]) -> None:
    for n in numbers:
        noop.delay(n)


def submit_many(numbers: Iterable[int]) -> None:
    noop.delay_many([(n,) for n in numbers])


def succeeded() -> int:
    return apps.get_model("taskhub.Task").objects.filter(status="succeeded").count()


def stored() -> int:
    return apps.get_model("taskhub.Task").objects.count()
