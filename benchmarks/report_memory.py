"""The time and the worker's peak memory for a report of many tasks: `python -m benchmarks.report_memory`."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import django
import psutil


class _Folders:
    def __init__(self, root: str) -> None:
        self._root = root

    def mktemp(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=name, dir=self._root))


def _insert(start: int, stop: int) -> None:
    """Finished tasks, half of them sharing one time as those of one batch do."""
    from taskhub.models import Stage
    from taskhub.store import db, ids

    columns = (
        "id, tenant, type, queue, priority, status, attempts, actor, stage, counted, lane, codec, positional, payload, "
        "place, created_at, started_at, finished_at"
    )
    fixed = ("default", "add", "default", 5, "succeeded", 1, "", Stage.FINISHED, "succeeded", 0, "", 0, "{}")
    for numbers in db.batches(range(start, stop), 10_000):
        times = (1_700_000_000_000_000 + max(number, stop // 2) for number in numbers)
        with db.atomic():
            db.insert("taskhub_task", columns, [(ids.task_id(), *fixed, at, at, at, at + 1000) for at in times])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", default="mysql", choices=["embedded", "mysql", "postgres"])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "html", "xlsx"])
    given = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from taskhub.builtin.types import report
    from tests.harness.stacks import Stacks

    with (
        tempfile.TemporaryDirectory() as root,
        Stacks(_Folders(root)) as stacks,
        stacks.cluster(given.stack) as cluster,
    ):
        cluster.dispatcher()
        for before, rows in zip([0, *given.rows], given.rows, strict=False):
            _insert(before, rows)
            for format in given.formats:
                worker, peak, started = cluster.worker(slots=1), 0, time.monotonic()
                result = report.delay(format=format)
                while not result.ready():
                    peak = max([peak, *(child.memory_info().rss for child in psutil.Process(worker.pid).children())])
                    time.sleep(0.05)
                made, seconds = result.get(), time.monotonic() - started
                size = made["file"]["size"] / 2**20
                print(f"{format:4} {made['rows']:9,} rows {seconds:6.1f} s  {size:5.1f} MiB  peak {peak >> 20} MiB")
                worker.stop()


if __name__ == "__main__":
    main()
