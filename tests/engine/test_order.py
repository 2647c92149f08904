"""Priority, fairness and limits, as seen in what real workers start."""

from itertools import accumulate

import pytest

from taskhub.celery import runner
from taskhub.models import Control, Stage, Task
from taskhub.store import audit, counts, tenants, transitions
from taskhub.store.records import Claim
from taskhub.testing.worker import InlineWorker
from tests.servers import wait_for
from tests.task_types import engine
from tests.task_types.basic import echo, mark


def most_at_once(entries):
    return max(accumulate(1 if entry.what == "start" else -1 for entry in sorted(entries, key=lambda e: e.at)))


def test_at_most_two_slow_tasks_start_ahead_of_each_attempt_of_an_urgent_one(cluster):
    cluster.run(slots=1)
    mark.delay_many([(0.7,)] * 30, priority=1)
    wait_for(lambda: cluster.ledger("end"), "the backlog to be under way")
    urgent = cluster.wait(engine.urgent.apply_async(priority=10))
    retry = next(line for line in audit.events(urgent) if line.event == "retrying")
    dues = [urgent.created_at.timestamp(), retry.at.timestamp() + retry.detail["waitSeconds"]]
    for due, start in zip(dues, cluster.ledger("start", urgent), strict=True):
        assert sum(due < entry.at < start.at for entry in cluster.ledger("start")) <= 2


def test_a_flood_of_urgent_tasks_does_not_starve_another_tenant(cluster):
    tenants.create("quiet")
    echo.delay_many([()] * 20_000, priority=10)
    cluster.run()
    wait_for(lambda: counts.by_status()["succeeded"] > 100, "the flood to be under way")
    row = cluster.wait(echo.apply_async(priority=0, tenant="quiet"))
    assert Task.objects.filter(started_at__range=(row.created_at, row.started_at)).count() < 3000
    assert counts.by_status()["queued"] > 0


def test_a_tenants_limits_hold_and_cost_neither_attempts_nor_other_tenants(system):
    tenants.create("slow", concurrency=1, start_rate="4/s")
    held = mark.delay_many([{}] * 300, priority=10, tenant="slow")
    for result in echo.delay_many([()] * 5, priority=0):
        system.wait(result)
    system.wait(held[5])
    starts = sorted(Task.objects.filter(tenant="slow", attempts=1).values_list("started_at", flat=True))
    assert (starts[5] - starts[1]).total_seconds() >= 0.75
    tenants.update("slow", concurrency=None, start_rate="")
    system.drain()
    assert set(Task.objects.filter(tenant="slow").values_list("attempts", flat=True)) == {1}


def test_a_running_limit_of_five_on_eight_slots_runs_five_and_never_six(cluster):
    tenants.create("five", concurrency=5)
    cluster.run(slots=8)
    mark.delay_many([{"seconds": 0.1, "until": "go"}] * 20, tenant="five")
    wait_for(lambda: len(cluster.ledger("start")) == 5, "five running")
    cluster.open_gate("go")
    cluster.drain()
    assert most_at_once(cluster.ledger()) == 5


def test_short_tasks_under_a_running_limit_of_one_share_messages_and_never_overlap(system):
    tenants.create("one", concurrency=1)
    ids = {result.id for result in mark.delay_many([{}] * 400, tenant="one")}
    system.drain()
    assert most_at_once([entry for entry in system.ledger() if entry.task in ids]) == 1
    assert Task.objects.filter(tenant="one").values("token").distinct().count() < 400


def test_a_second_copy_of_a_message_starts_nothing_beside_the_first(sqlite):
    task_ids = [result.id for result in echo.delay_many([()] * 3)]
    with InlineWorker() as worker:
        worker.keep_up()
        transitions.send(task_ids, 5)
        transitions.claim(task_ids[:1], Claim(7, 5, 1, worker._host.worker_id, "first", 0))
        runner.of(echo.app)("copy", [task_ids, 5], {"budget": 9}, {"taskhub_host": worker._host})
    assert [Task.objects.get(id=each).status for each in task_ids] == ["running", "queued", "queued"]


def test_a_types_running_limit_holds(system):
    ids = {system.wait(result).id for result in engine.two_at_once.delay_many([()] * 12)}
    assert most_at_once([entry for entry in system.ledger() if entry.task in ids]) == 2


def test_celerys_rate_limit_paces_a_type(system):
    starts = [system.wait(result).started_at for result in engine.paced.delay_many([()] * 12)]
    assert (max(starts) - min(starts)).total_seconds() >= 1


@pytest.mark.parametrize(("kind", "name"), [("queue", "default"), ("type", "echo")])
def test_paused_work_waits_and_other_work_goes_on(system, kind, name):
    control = Control.objects.create(kind=kind, name=name, paused=True)
    held = echo.delay()
    for _ in range(3):
        system.wait(engine.mail.delay())
    assert Task.objects.get(id=held.id).stage == Stage.READY
    control.delete()
    assert system.wait(held).attempts == 1
