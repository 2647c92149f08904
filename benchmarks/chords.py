"""What a chord costs as it grows: ten times the members should take about ten times as long."""

import statistics
import time

from celery import chord

from benchmarks import rig
from benchmarks.task_types import mirror
from taskhub.models import Task

SIZES = (1_000, 10_000)
RUNS = 3


def measure(size: int) -> tuple[float, float, float]:
    """Seconds to submit, seconds until the body has run, and seconds between the last member and the body."""
    started = time.monotonic()
    result = chord((mirror.s(n) for n in range(size)), mirror.s()).delay()
    submitted = time.monotonic() - started
    if result.get(timeout=600, interval=0.01) != list(range(size)):
        raise SystemExit("The body got the wrong results.")
    body = Task.objects.get(id=result.id)
    assert body.started_at
    return submitted, time.monotonic() - started, (body.started_at - body.created_at).total_seconds()


def main() -> None:
    with rig.cluster() as cluster:
        cluster.run(slots=2)
        measure(100)
        totals = []
        for size in SIZES:
            submit, total, wait = map(statistics.median, zip(*(measure(size) for _ in range(RUNS)), strict=True))
            print(f"{size:>6,} members: {total:.2f} s, of which {submit:.2f} s to submit; the body waited {wait:.3f} s")
            totals.append(total)
        print(f"Ratio: {totals[1] / totals[0]:.1f} (at most 13: {rig.verdict(totals[1] / totals[0] <= 13)})")


if __name__ == "__main__":
    main()
