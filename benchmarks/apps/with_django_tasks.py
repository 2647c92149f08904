"""Django's tasks API on django-tasks-db."""

from collections.abc import Iterable

from django_tasks import task
from django_tasks_db.models import DBTaskResult

from benchmarks import probe


@task()
def noop(n: int) -> None:
    probe.mark(n)


def submit(numbers: Iterable[int]) -> None:
    for n in numbers:
        noop.enqueue(n)


def succeeded() -> int:
    return DBTaskResult.objects.successful().count()
