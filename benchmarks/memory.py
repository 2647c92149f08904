"""Resident memory of the dispatcher and the worker over 1,000,000 tasks, with another 1,000,000 scheduled."""

from benchmarks import history, rig
from tests.servers import wait_for

TASKS = 1_000_000
STEPS = 10
LIMIT_MB = 150


def main() -> None:
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        history.create_tenants(100)
        history.add("scheduled", TASKS)
        for _ in range(STEPS):  # mostly repeatable tasks, or this would take five times as long
            history.add("queued", TASKS // STEPS // 10)
            history.add("queued", TASKS // STEPS // 10 * 9, "nothing_repeatable")
        processes = [*rig.family(cluster.dispatcher()), *rig.family(cluster.worker())]
        print(f"{'Tasks done':>10}{'dispatcher':>12}{'worker':>12}{'child':>12}{'child':>12}  (MB)")
        most = 0.0
        for done in range(TASKS // STEPS, TASKS + 1, TASKS // STEPS):
            wait_for(lambda done=done: rig.succeeded() >= done, f"{done} tasks", 600)
            sizes = [process.memory_info().rss / 1e6 for process in processes]
            most = max(most, *sizes)
            print(f"{done:10,}" + "".join(f"{size:12.1f}" for size in sizes), flush=True)
        print(f"Most: {most:.0f} MB (under {LIMIT_MB}: {rig.verdict(most < LIMIT_MB)})")


if __name__ == "__main__":
    main()
