"""Replays dead tasks at a pace on MySQL and RabbitMQ, kills the dispatcher halfway, and times fresh work meanwhile.

python -m benchmarks.replay [--tasks 50000] [--rate 200/s]
"""

import argparse
import os
import statistics
import time
from collections import Counter

from benchmarks import rig
from benchmarks.dead_letters import bury
from taskhub import dlq
from taskhub.models import Event
from taskhub.store import db, leases
from tests.harness.cluster import Cluster
from tests.task_types.basic import mark


def measure(cluster: Cluster, tasks: int, rate: str) -> None:
    for batch in db.batches(range(tasks)):
        bury(mark, [{"label": "dead"}] * len(batch))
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
    # The part of a wait that fell in the takeover is left out: it has nothing to do with the replay.
    waits = sorted(
        entry.at - at - max(0, min(entry.at, taken_over_at) - max(at, killed_at))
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
    with rig.cluster() as cluster:
        cluster.env["TASKHUB_MODULES"] = "tests.task_types"
        measure(cluster, options.tasks, options.rate)


if __name__ == "__main__":
    main()
