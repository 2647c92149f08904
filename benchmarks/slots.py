"""How busy 16 slots stay on tasks of 50 ms with Flower on, and what an idle system costs."""

import json
import time

from benchmarks import rig
from benchmarks.task_types import nap
from taskhub.models import Task
from tests.servers import free_port, is_listening, wait_for

SLOTS = 16
TASKS = 4000
IDLE_SECONDS = 15


def main() -> None:
    with rig.cluster() as cluster:
        ours = [cluster.api(), cluster.dispatcher(), cluster.worker("--task-events", slots=SLOTS)]
        flower = cluster.start("flower", f"--port={(port := free_port())}")
        wait_for(lambda: is_listening(port), "Flower")
        nap.delay_many([(0.05,)] * TASKS)
        wait_for(lambda: rig.succeeded() == TASKS, "the tasks to finish", 120)
        spans = sorted(map(json.loads, Task.objects.values_list("result", flat=True)))
        start, end = spans[TASKS // 10][0], spans[-SLOTS][0]
        busy = sum(max(0, min(ended, end) - max(started, start)) for started, ended in spans) / SLOTS / (end - start)
        print(f"Slots busy: {busy:.1%} (at least 90%: {rig.verdict(busy >= 0.9)})")

        flower.stop()
        time.sleep(5)  # the dispatcher looks less often once nothing has come for a while
        processes = [member for process in ours for member in rig.family(process)]
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(IDLE_SECONDS)
        idle = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_SECONDS
        print(f"Idle API, dispatcher and worker: {idle:.1%} of a core (under 3%: {rig.verdict(idle < 0.03)})")


if __name__ == "__main__":
    main()
