"""Prometheus metrics, read from the database: every API process gives the same answer, and none has to stay up for it.

Labels hold types and queues, which are named in code and settings, and never tenants, of which there may be any number.
"""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from taskhub import __version__
from taskhub.models import FINISHED, Control, Status
from taskhub.store import counts, leases, stats

Samples = Mapping[Any, float]  # by a tuple of the labels' values


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield _gauge("build_info", "The version that answered.", ["version"], {(__version__,): 1})
        workers = leases.live_workers()
        yield from _history()
        yield from _queues(workers)
        yield from _processes(workers)


def _history() -> Iterator[Metric]:
    totals = stats.Totals()
    types = sorted({name for event in stats.EVENTS for name in totals.of(event)})
    for name, event, text in (
        ("tasks_submitted", "submitted", "Tasks accepted."),
        ("task_retries", "retried", "Attempts that failed and were given another."),
    ):
        yield _counter(name, text, ["type"], {(type,): totals.of(event).get(type, 0) for type in types})
    # With the zeros, since increase() cannot see the first death of a series that begins at 1.
    finished = {(type, outcome): totals.of(outcome).get(type, 0) for type in types for outcome in FINISHED}
    yield _counter("tasks_finished", "Tasks that finished, deaths among them.", ["type", "outcome"], finished)
    refused = {(limit,): n for limit, n in totals.of(stats.REFUSED).items()}
    yield _counter("requests_refused", "Requests answered with 429.", ["limit"], refused)
    for name, label, text in (
        (stats.WAIT, "queue", "From being due to the start of a task's last attempt."),
        (stats.RUN, "type", "How long a task's last attempt ran."),
    ):
        family = HistogramMetricFamily(f"taskhub_task_{name}_seconds", text, labels=[label])
        for value, histogram in totals.histograms(name).items():
            buckets = zip(map(floatToGoString, stats.BOUNDS), accumulate(histogram.buckets), strict=True)
            family.add_metric([value], list(buckets), histogram.seconds)
        yield family


def _queues(workers: list[leases.LiveWorker]) -> Iterator[Metric]:
    by_queue, ages = counts.grouped(["queue"]), counts.oldest_waiting()
    paused = set(Control.objects.filter(kind=Control.Kind.QUEUE, paused=True).values_list("name", flat=True))
    queues = sorted({*(queue for (queue,) in by_queue), *(queue for worker in workers for queue in worker.queues)})
    tasks = {(queue, status): by_queue.get((queue,), {}).get(status, 0) for queue in queues for status in Status.values}
    yield _gauge("tasks", "Tasks in the database now.", ["queue", "status"], tasks)
    ages_by_queue = {(queue,): ages.get(queue, 0) for queue in queues}
    yield _gauge("oldest_waiting_seconds", "How long the oldest due task has waited.", ["queue"], ages_by_queue)
    yield _gauge("queue_paused", "1 if the queue is paused.", ["queue"], {(q,): q in paused for q in queues})
    takers = {(queue,): sum(each.consuming and queue in each.queues for each in workers) for queue in queues}
    yield _gauge("queue_workers", "Workers that take tasks from the queue.", ["queue"], takers)


def _processes(workers: list[leases.LiveWorker]) -> Iterator[Metric]:
    leader, consuming = leases.live_leader(), [worker for worker in workers if worker.consuming]
    for name, text, value in (
        ("workers", "Workers that take tasks.", len(consuming)),
        ("worker_slots", "How many tasks those workers can run at once.", sum(each.slots for each in consuming)),
        ("worker_processes", "Their pool processes now.", sum(each.processes for each in consuming)),
        ("dispatcher_up", "1 if a dispatcher leads.", leader is not None),
        ("broker_up", "1 if the leading dispatcher can publish.", leader is not None and leader.broker_up),
        ("dispatcher_lag_seconds", "How long a change or a due time has waited for the dispatcher.", stats.lag()),
    ):
        yield GaugeMetricFamily(f"taskhub_{name}", text, value)


def _gauge(name: str, text: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"taskhub_{name}", text, labels=labels), samples)


def _counter(name: str, text: str, labels: list[str], samples: Samples) -> Metric:
    return _filled(CounterMetricFamily(f"taskhub_{name}", text, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for values, sample in samples.items():
        family.add_metric(values, sample)
    return family
