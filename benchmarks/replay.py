"""Replays dead tasks at a pace on MySQL and RabbitMQ, kills the dispatcher halfway, and times fresh work meanwhile.

python -m benchmarks.replay [--tasks 50000] [--rate 200/s]
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from taskhub import clock, dlq  # noqa: E402
from taskhub.models import Event, Outbox, Task  # noqa: E402
from taskhub.store import db, deaths, leases, tally  # noqa: E402
from taskhub.store.records import Failure  # noqa: E402
from tests.harness import databases  # noqa: E402
from tests.harness.cluster import Cluster  # noqa: E402
from tests.servers import MySQL, RabbitMQ  # noqa: E402
from tests.task_types.basic import mark  # noqa: E402


@db.transactional
def bury(count: int) -> None:
    """As if they had died, without the time that a worker would take over it."""
    tasks = Task.objects.filter(id__in=[result.id for result in mark.delay_many([{"label": "dead"}] * count)])
    tasks.update(status="dead", attempts=1, finished_at=clock.utcnow())
    deaths.record(list(tasks), Failure("exception", "ValueError", "It failed."))
    Outbox.objects.all().delete()
    tally.run()


def measure(cluster: Cluster, tasks: int, rate: str) -> None:
    for batch in db.batches(range(tasks)):
        bury(len(batch))
    leader = cluster.dispatcher()
    cluster.start("dispatcher")
    cluster.worker(slots=2, TASKHUB_LOG_LEVEL="WARNING")

    started, job = time.time(), dlq.replay(rate=rate)
    submitted, killed_at, taken_over_at = {}, None, None
    while job.status == "running":
        now = time.time()
        submitted[mark.delay(label="fresh").id] = now  # in the same lane as the replayed tasks
        if killed_at is None and job.done >= tasks / 2:
            leader.kill()
            killed_at = time.time()
        elif killed_at and not taken_over_at and (new := leases.live_leader()) and f":{leader.pid}" not in new.name:
            taken_over_at = time.time()
        time.sleep(0.1)
        job.refresh_from_db()
    took = time.time() - started
    cluster.drain()

    starts = cluster.ledger("start")
    runs = Counter(entry.task for entry in starts if entry.label == "dead")
    print(f"{job.done:,} replayed in {took:.0f} s ({job.done / took:.0f}/s, at a pace of {rate})")
    print(f"{len(runs):,} ran, the most often {max(runs.values())} time(s)")
    print(f"{Event.objects.filter(event='replayed').count():,} replay events")
    print(f"no dispatcher led for {taken_over_at - killed_at:.1f} s after the kill")
    # What waited through the takeover is timed from its end: that wait has nothing to do with the replay.
    waits = sorted(
        entry.at - (max(at, taken_over_at) if entry.at > taken_over_at else at)
        for entry in starts
        if (at := submitted.get(entry.task))
    )
    print(
        f"{len(waits):,} fresh tasks started after {statistics.median(waits):.3f} s (median), "
        f"{waits[len(waits) * 99 // 100]:.3f} s (99%), {waits[-1]:.3f} s (longest); load {os.getloadavg()[0]:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=50_000)
    parser.add_argument("--rate", default="200/s")
    options = parser.parse_args()
    with MySQL() as database, RabbitMQ() as broker, tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), database.new_database(), broker.url)
        databases.migrate(cluster.database_url)
        try:
            measure(cluster, options.tasks, options.rate)
        finally:
            cluster.close()


if __name__ == "__main__":
    main()
