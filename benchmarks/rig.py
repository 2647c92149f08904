"""taskhub by itself on throwaway servers, for the measures that need no peer. Importing this sets Django up."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from taskhub.store import db  # noqa: E402
from tests.harness import databases  # noqa: E402
from tests.harness.cluster import Cluster  # noqa: E402
from tests.harness.stacks import STACKS  # noqa: E402
from tests.servers import MySQL, Process, wait_for  # noqa: E402

# The memory to hold the indexes of millions of tasks, as a production server would have.
ROOMY = ("--innodb-buffer-pool-size=4G", "--innodb-log-file-size=1G")


@contextlib.contextmanager
def cluster(stack: str = "mysql", *mysql_options: str) -> Iterator[Cluster]:
    database, broker = STACKS[stack]
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="taskhub-bench-")))
        url = f"sqlite:///{folder}/taskhub.sqlite3"
        if database:
            url = cleanup.enter_context(database(*mysql_options if database is MySQL else ())).new_database()
        databases.migrate(url)
        made = Cluster(folder, url, cleanup.enter_context(broker()).url if broker else None)
        made.env["TASKHUB_MODULES"] = "benchmarks.task_types"
        made.env["TASKHUB_IP_RATE"] = "100000000/m"
        cleanup.callback(made.close)
        yield made


def succeeded() -> int:
    """From the dispatcher's counts, since counting rows would slow the workers."""
    return int(db.query("SELECT COALESCE(SUM(n), 0) FROM taskhub_count WHERE status = 'succeeded'")[0][0])


def drain_rate(after: int, seconds: float) -> float:
    """Tasks a second, from when `after` tasks have succeeded. The backlog must outlast `seconds`."""
    wait_for(lambda: succeeded() >= after, "the drain to get going", 120)
    first, started = succeeded(), time.monotonic()
    time.sleep(seconds)
    rate = (succeeded() - first) / (time.monotonic() - started)
    if not db.query("SELECT 1 FROM taskhub_count WHERE status = 'queued' AND n > 0 LIMIT 1"):
        raise SystemExit("The backlog ran out while the drain was timed.")
    return rate


def family(process: Process) -> list[psutil.Process]:
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
