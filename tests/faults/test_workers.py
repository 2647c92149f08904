"""Workers that die or freeze, and a database that goes away under them."""

import signal
import time

import psutil
import pytest

from taskhub.models import Worker
from taskhub.store import db, health, leases, transitions
from tests.faults.support import LEASE, error, on_embedded, on_servers, shorten, started, starts, submit
from tests.servers import wait_for
from tests.task_types.basic import echo


@on_servers
def test_a_killed_workers_tasks_run_again_only_where_that_is_allowed(cluster):
    shorten(cluster)
    worker = cluster.run(slots=4)
    allowed = [submit(until="end"), submit("faults.stock", options={"maxRetries": 1}, until="end")]
    forbidden = [submit("faults.once", until="end"), submit("faults.stock", until="end")]
    for task in allowed + forbidden:
        started(cluster, task)
    worker.kill()
    cluster.open_gate("end")
    cluster.worker()
    for task in allowed:
        assert (cluster.wait(task).status, starts(cluster, task)) == ("succeeded", [1, 2])
    for task in forbidden:
        row = cluster.wait(task)
        assert (row.status, error(row)["cause"], starts(cluster, task)) == ("dead", "crash", [1])
        assert worker.name in error(row)["message"]


@on_embedded
def test_a_task_that_takes_its_whole_worker_down_is_dead_after_its_attempts(cluster):
    shorten(cluster)
    cluster.dispatcher(TASKHUB_LEASE_SECONDS="2")
    poison, others = submit(options={"maxRetries": 2, "priority": 9}, until="never"), echo.delay_many([()] * 20)
    for attempt in (1, 2, 3):
        worker = cluster.worker(slots=1)
        started(cluster, poison, attempt)
        worker.kill()
    cluster.worker()
    row = cluster.wait(poison)
    assert (row.status, error(row)["type"], starts(cluster, poison)) == ("dead", "WorkerLostError", [1, 2, 3])
    assert {cluster.wait(other).status for other in others} == {"succeeded"}


@on_servers
def test_a_worker_that_wakes_without_its_lease_kills_its_tasks_and_works_on(cluster):
    shorten(cluster)
    worker = cluster.run()
    child = psutil.Process(started(cluster, task := submit("faults.once", until="never")).pid)
    first_lease = Worker.objects.get().id
    worker.signal_all(signal.SIGSTOP)
    assert cluster.wait(task).status == "dead"
    worker.signal_all(signal.SIGCONT)
    wait_for(lambda: not child.is_running(), "the superseded task's process to be killed")
    assert cluster.wait(submit()).status == "succeeded"
    assert Worker.objects.get().id != first_lease
    assert cluster.story(task) == ["submitted", "started", "failed", "dead"]


@on_servers
@pytest.mark.parametrize("outage", ["kill", "freeze"])
def test_a_database_outage_longer_than_the_lease_reruns_no_healthy_task(cluster, mysql_server, outage):
    shorten(cluster)
    cluster.run()
    ending_meanwhile, ending_later = submit(until="outage"), submit(until="later")
    started(cluster, ending_meanwhile), started(cluster, ending_later)
    lease = Worker.objects.get().id
    getattr(mysql_server, outage)()
    cluster.open_gate("outage")
    if outage == "kill":
        assert (health.report()["status"], health.ready()) == ("down", False)
    time.sleep(1.5 * LEASE)
    mysql_server.thaw()
    mysql_server.start()
    db.reconnect()
    cluster.wait(ending_meanwhile)
    cluster.wait(submit(options={"delay": LEASE + 1}))  # by now a rescue would have come
    cluster.open_gate("later")
    for task in (ending_meanwhile, ending_later):
        assert (cluster.wait(task).status, starts(cluster, task)) == ("succeeded", [1])
    assert [worker.id for worker in leases.live_workers()] == [lease]


@on_embedded
def test_an_atomic_task_that_holds_sqlite_longer_than_the_lease_costs_no_lease(cluster):
    shorten(cluster)
    cluster.run(slots=3)
    started(cluster, bystander := submit(until="later"))
    lease = Worker.objects.get().id
    assert cluster.wait(submit("faults.atomic", seconds=1.7 * LEASE)).attempts == 1
    cluster.wait(submit(options={"delay": LEASE + 1}))
    cluster.open_gate("later")
    assert (cluster.wait(bystander).status, starts(cluster, bystander)) == ("succeeded", [1])
    assert Worker.objects.get().id == lease


@on_embedded
def test_tasks_due_tomorrow_cost_a_worker_nothing(cluster):
    worker = cluster.run()
    cluster.wait(echo.delay())
    processes = [(main := psutil.Process(worker.pid)), *main.children()]
    before = sum(process.memory_info().rss for process in processes)
    future = [result for _ in range(20) for result in echo.delay_many([("x" * 10_000,)] * 1000, countdown=86400)]
    assert cluster.wait(echo.delay()).status == "succeeded"
    assert sum(process.memory_info().rss for process in processes) - before < 20_000_000  # of their 200 MB
    assert health.report()["waiting"] == 20_000
    assert len(transitions.cancel([result.id for result in future[:100]])) == 100
    assert health.report()["waiting"] == 19_900
