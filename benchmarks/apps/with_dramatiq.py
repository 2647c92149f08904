"""Dramatiq with django-dramatiq's task table."""

from collections.abc import Iterable

import dramatiq
from django_dramatiq.models import Task

from benchmarks import probe


@dramatiq.actor
def noop(n: int) -> None:
    probe.mark(n)


def submit(numbers: Iterable[int]) -> None:
    for n in numbers:
        noop.send(n)


def succeeded() -> int:
    return Task.tasks.filter(status=Task.STATUS_DONE).count()
