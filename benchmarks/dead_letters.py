"""Purging and replaying by filter, as the dead-letter queue grows.

Two errors take turns in one lane, so a filter by group matches every other task. A replay goes as fast as two slots.
"""

import time
from collections.abc import Callable
from typing import Any

from benchmarks import rig
from benchmarks.task_types import nothing
from taskhub import clock, dlq
from taskhub.models import DeadLetter, Outbox, Task
from taskhub.store import db, deaths, tally
from taskhub.store.records import Failure
from tests.servers import wait_for

SIZES = (1_000, 10_000)  # of each group


@db.transactional
def bury(kind: Any, calls: list[Any], error: str = "ValueError") -> None:
    """Tasks as if they had died, without the time that a worker would take over it."""
    tasks = Task.objects.filter(id__in=[result.id for result in kind.delay_many(calls)])
    tasks.update(status="dead", attempts=1, finished_at=clock.utcnow())
    deaths.record(list(tasks), Failure("exception", error, "It failed."))
    Outbox.objects.all().delete()
    tally.run()


def rate(start: Callable[..., dlq.Job], group: dlq.Group) -> float:
    started, job = time.monotonic(), start(group=group.group)
    wait_for(lambda: job.refresh_from_db() or job.finished_at, f"the {job.action}")
    took = time.monotonic() - started
    if job.done != group.count or dlq.latest(group=group.group):
        raise SystemExit(f"The {job.action} took {job.done:,} of {group.count:,} tasks.")
    return job.done / took


def main() -> None:
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        cluster.worker(TASKHUB_LOG_LEVEL="WARNING")
        for size in SIZES:
            for error in ("ValueError", "KeyError") * (size // 250):
                bury(nothing, [()] * 250, error)
            dispatcher = cluster.dispatcher()
            first, second = dlq.groups()
            purged, replayed = rate(dlq.purge, first), rate(dlq.replay, second)
            cluster.drain()
            dispatcher.stop()  # `bury` does its tallying
            if DeadLetter.objects.exists():
                raise SystemExit("A replayed task died.")
            print(f"{size:>6,} of {2 * size:>6,} dead: purged {purged:,.0f}/s, replayed {replayed:,.0f}/s", flush=True)


if __name__ == "__main__":
    main()
