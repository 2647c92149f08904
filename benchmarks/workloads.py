"""Awkward workloads on each stack, each at two sizes: the time per task must not grow with the size."""

import time
from collections.abc import Callable

import click
from django.db.models import F

from benchmarks import rig
from benchmarks.task_types import always_fails, mirror, nothing, one_line
from taskhub import clock
from taskhub.models import FINISHED, Task
from taskhub.store import counts, tenants
from tests.servers import wait_for

LARGE = "x" * (1024 * 1024 - 100)


def plain(n: int) -> None:
    nothing.delay_many([()] * n)


def logging_tasks(n: int) -> None:
    one_line.delay_many([()] * n)


def large_payloads(n: int) -> None:
    for _ in range(n):
        mirror.delay(LARGE)


def retry_storm(n: int) -> None:
    always_fails.delay_many([()] * n)


def limit_of_one(n: int) -> None:
    nothing.delay_many([()] * n, tenant="tight")


def due_together(n: int) -> None:
    nothing.delay_many([()] * n, countdown=0.2)


def while_pruning(n: int) -> None:
    """Everything that has finished so far becomes old enough to prune."""
    Task.objects.filter(status="succeeded").update(place=F("place") - 40 * 86400 * clock.SECOND)
    plain(n)


WORKLOADS: dict[str, tuple[Callable[[int], None], int]] = {
    "no-op tasks": (plain, 2000),
    "a line of log each": (logging_tasks, 2000),
    "1 MiB payload and result": (large_payloads, 10),
    "four failures each": (retry_storm, 100),
    "running limit of 1": (limit_of_one, 400),
    "all due at one moment": (due_together, 2000),
    "while pruning": (while_pruning, 2000),
}


def unfinished() -> int:
    return sum(n for status, n in counts.by_status().items() if status not in FINISHED)


@click.command(help=__doc__)
@click.argument("stacks", nargs=-1, type=click.Choice(["mysql", "postgres", "embedded"]))
def main(stacks: tuple[str, ...]) -> None:
    print(f"{'Tasks a second, from submit to finish':40}{'small':>10}{'5x as many':>12}")
    for stack in stacks or ("mysql", "postgres", "embedded"):
        with rig.cluster(stack) as cluster:
            tenants.create("tight", concurrency=1)
            cluster.run()
            for name, (submit, size) in WORKLOADS.items():
                rates = []
                for n in (size, 5 * size):
                    started = time.monotonic()
                    submit(n)
                    wait_for(lambda: not unfinished(), name, 300)
                    rates.append(n / (time.monotonic() - started))
                print(f"{stack:10}{name:30}{rates[0]:10,.0f}{rates[1]:12,.0f}", flush=True)


if __name__ == "__main__":
    main()
