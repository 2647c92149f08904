import random
import signal
from collections import Counter
from contextlib import suppress

import psutil
from celery import chord

from taskhub.models import Attempt, Task
from taskhub.models.workflows import Chord
from tests.servers import wait_for
from tests.task_types.steps import plus, total

WORKFLOWS = 200


def test_killing_workers_at_random_leaves_no_workflow_hanging_and_runs_each_body_once(rabbitmq):
    cluster, chance = rabbitmq, random.Random(7)
    cluster.env["TASKHUB_LEASE_SECONDS"] = "4"
    expected = {}
    for n in range(WORKFLOWS // 2):
        expected[(plus.s(n, seconds=0.02) | plus.s() | plus.s(seconds=0.02)).delay().id] = n + 3
        members = [plus.s(n, seconds=0.02), plus.s(n) | plus.s(seconds=0.02), plus.s(n)]
        expected[chord(members, total.s()).delay().id] = 3 * n + 4
    workers = [cluster.run(slots=3), cluster.worker(slots=3)]

    steps, succeeded = 8 * WORKFLOWS // 2, Task.objects.filter(status="succeeded")
    for kill, progress in enumerate(sorted(chance.sample(range(steps - 50), 24))):
        wait_for(lambda progress=progress: succeeded.count() >= progress, f"{progress} steps", 120)
        victim = chance.randrange(len(workers))
        if kill % 8 == 3:
            workers.pop(victim).kill()
            workers.append(cluster.worker(slots=3))
        else:
            with suppress(psutil.NoSuchProcess, IndexError):
                chance.choice(psutil.Process(workers[victim].pid).children()).send_signal(signal.SIGKILL)
    cluster.drain(120)

    assert {row.id: int(row.result) for row in Task.objects.filter(id__in=expected)} == expected
    assert (Task.objects.count(), succeeded.count(), Chord.objects.count()) == (steps, steps, 0)
    assert Attempt.objects.count() > 3, "the kills hit too few tasks to show anything"
    # A body is one task, and starts again only if it was itself killed.
    bodies = Task.objects.filter(type=total.name)
    interrupted = Counter(Attempt.objects.values_list("task_id", flat=True))
    starts = Counter(entry.task for entry in cluster.ledger("total"))
    assert len(starts) == bodies.count() == WORKFLOWS // 2
    assert all(starts[body.id] <= 1 + interrupted[body.id] for body in bodies)
