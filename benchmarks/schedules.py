"""How long schedules take to fire when all are due at once, as at midnight."""

import time

from benchmarks import rig, task_types
from taskhub import clock, schedules
from taskhub.models import Task
from taskhub.models.schedules import Schedule
from taskhub.store import db
from tests.servers import wait_for

SIZES = (500, 5_000)


def measure(size: int) -> float:
    with db.atomic():
        for number in range(Schedule.objects.count(), size):
            schedules.create(name=f"s{number}", cron="@yearly", task={"type": task_types.nothing.name})
    started, now = time.monotonic(), clock.utcnow()
    Schedule.objects.update(next_run_at=now, wake_at=now)
    wait_for(lambda: not Schedule.objects.filter(wake_at__lte=now).exists(), "every schedule to fire", 120)
    took = time.monotonic() - started
    actors = list(Task.objects.filter(created_at__gte=now).values_list("actor", flat=True))
    if not len(actors) == len(set(actors)) == size:
        raise SystemExit("A schedule made no task, or two.")
    return took


def main() -> None:
    with rig.cluster() as cluster:
        cluster.dispatcher()
        for size in SIZES:
            took = measure(size)
            print(f"{size:>5,} schedules fired in {took:.2f} s ({size / took:,.0f}/s)", flush=True)


if __name__ == "__main__":
    main()
