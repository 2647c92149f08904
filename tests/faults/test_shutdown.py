"""Stopping and replacing processes."""

import os
import signal

import pytest

from taskhub.models import Task, Worker
from taskhub.store import db, leases
from tests.faults.support import on_embedded, on_servers, started, starts, submit, wait_for_reason
from tests.servers import wait_for
from tests.task_types.basic import echo


def stopped(process):
    wait_for(lambda: not process.running, f"{process.log.name} to end", 90)


@pytest.mark.parametrize(
    ("cluster", "send", "number", "options"),
    [
        ("mysql", os.kill, signal.SIGTERM, ()),
        ("mysql", os.killpg, signal.SIGTERM, ("--autoscale", "3,1")),
        ("embedded", os.killpg, signal.SIGINT, ("--autoscale", "3,1")),
    ],
    indirect=["cluster"],
)
def test_a_stopping_worker_finishes_its_tasks_and_hands_back_the_rest(cluster, send, number, options):
    worker = cluster.run(*options, slots=3)
    running = [submit("faults.once", until="end") for _ in range(3)]
    for task in running:
        started(cluster, task)
    waiting = [submit() for _ in range(6)]
    send(worker.pid, number)
    wait_for_reason(waiting[0], "no_worker")
    assert worker.running
    cluster.open_gate("end")
    stopped(worker)
    assert {(row.status, row.attempts) for row in Task.objects.filter(id__in=running)} == {("succeeded", 1)}
    assert {(row.status, row.attempts) for row in Task.objects.filter(id__in=waiting)} == {("queued", 0)}
    assert not Worker.objects.exists()
    assert "Traceback" not in worker.log.read_text()


@on_servers
def test_stopping_amid_bundles_costs_no_attempt(cluster):
    worker = cluster.run(slots=3)
    echo.delay_many([()] * 1500)
    wait_for(lambda: Task.objects.filter(status="succeeded").count() > 200, "bundles to be running")
    os.killpg(worker.pid, signal.SIGTERM)
    stopped(worker)
    cluster.worker()
    cluster.drain()
    assert set(Task.objects.values_list("status", "attempts")) == {("succeeded", 1)}


@on_embedded
def test_a_cold_shutdown_has_its_tasks_rescued_without_waiting_for_the_lease(cluster):
    cluster.env["TASKHUB_LEASE_SECONDS"] = "3600"
    worker = cluster.run()
    started(cluster, task := submit(until="never"))
    os.kill(worker.pid, signal.SIGQUIT)
    stopped(worker)
    wait_for(lambda: cluster.story(task) == ["submitted", "started", "failed", "retrying"], "the rescue")


@on_embedded
def test_a_stopping_dispatcher_hands_over_at_once(cluster):
    leader = cluster.dispatcher()
    os.kill(leader.pid, signal.SIGINT)
    stopped(leader)
    assert db.query("SELECT seen_at FROM taskhub_leader") == [(None,)]


@on_servers
def test_processes_stop_while_the_broker_is_frozen(cluster, rabbitmq_server):
    dispatcher, worker = cluster.dispatcher(), cluster.worker()
    started(cluster, task := submit(until="end"))
    rabbitmq_server.freeze()
    for process in (dispatcher, worker):
        os.kill(process.pid, signal.SIGTERM)
    cluster.open_gate("end")
    stopped(dispatcher), stopped(worker)
    assert (cluster.wait(task).status, leases.live_leader(), leases.live_workers()) == ("succeeded", None, [])


@on_servers
def test_with_the_database_away_only_a_worker_with_a_result_to_save_stays(cluster, mysql_server):
    dispatcher, busy = cluster.dispatcher(), cluster.worker(slots=1)
    started(cluster, task := submit("faults.once", until="end"))
    idle = cluster.worker()
    mysql_server.kill()
    for process in (dispatcher, busy, idle):
        os.kill(process.pid, signal.SIGTERM)
    cluster.open_gate("end")
    stopped(dispatcher), stopped(idle)
    assert busy.running
    mysql_server.start()
    db.reconnect()
    stopped(busy)
    assert cluster.wait(task).status == "succeeded"


@on_servers
def test_a_rolling_deploy_spends_no_attempts_on_workers_that_lack_a_type(cluster):
    cluster.run()
    tasks = [echo.app.send_task("faults.new").id for _ in range(20)]
    wait_for_reason(tasks[0], "no_worker")
    assert cluster.wait(submit()).status == "succeeded"
    new = cluster.worker(FAULTS_NEW_RELEASE="1")
    assert {(row.status, row.attempts, row.worker) for row in map(cluster.wait, tasks)} == {("succeeded", 1, new.name)}
    assert [starts(cluster, task) for task in tasks] == [[1]] * 20
