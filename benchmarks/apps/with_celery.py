"""Stock Celery with django-celery-results: late acks, confirms, a started state and connection reuse."""

import os
from collections.abc import Iterable

from celery import Celery
from django.apps import apps

from benchmarks import probe

app = Celery(broker=os.environ["BENCH_BROKER_URL"], backend="django-db")
app.conf.update(
    broker_transport_options={"confirm_publish": True},
    task_acks_late=True,
    task_track_started=True,
    CELERY_DB_REUSE_MAX=1_000_000,
)


@app.task(name="noop")
def noop(n: int) -> None:
    probe.mark(n)


def submit(numbers: Iterable[int]) -> None:
    for n in numbers:
        noop.delay(n)


def succeeded() -> int:
    return apps.get_model("django_celery_results.TaskResult").objects.filter(status="SUCCESS").count()
