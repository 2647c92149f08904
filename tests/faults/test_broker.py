"""A broker that is restarted, wiped, frozen, in alarm or impatient."""

import time

from taskhub.broker import topology
from taskhub.store import health
from tests.faults.support import on_servers, started, starts, submit, wait_for_reason
from tests.servers import Proxy, wait_for

pytestmark = on_servers


def ran_once(cluster, tasks):
    for task in tasks:
        assert cluster.wait(task).status == "succeeded"
        assert (starts(cluster, task), cluster.story(task)) == ([1], ["submitted", "started", "succeeded"])


def test_tasks_accepted_in_an_alarm_outlive_a_restart_and_running_ones_do_not_run_twice(cluster, rabbitmq_server):
    cluster.run()
    cluster.worker()
    started(cluster, running := submit(until="end"))
    rabbitmq_server.set_alarm(True)
    tasks = [submit() for _ in range(50)]
    wait_for(lambda: health.report()["broker"] == "down", "health to show the alarm")
    wait_for_reason(blocked := submit(), "broker")
    time.sleep(2)
    assert 1 <= rabbitmq_server.blocked_connections() <= 5  # not one for each try, besides the workers' events
    rabbitmq_server.kill()
    tasks += [submit() for _ in range(20)]
    wait_for(lambda: health.report()["workers"]["consuming"] == 0, "health to show that nothing is consumed")
    rabbitmq_server.start()
    ran_once(cluster, [*tasks, blocked])
    cluster.open_gate("end")
    ran_once(cluster, [running])

    rabbitmq_server.set_alarm(True)
    wait_for(lambda: health.report()["broker"] == "down", "health to show the alarm")
    task = submit()
    rabbitmq_server.set_alarm(False)
    ran_once(cluster, [task])


def test_messages_that_the_broker_loses_are_sent_again(cluster, rabbitmq_server):
    cluster.run(slots=1)
    queue = topology.work_queue("default")
    for number, lose in enumerate((lambda bound: bound.purge(), lambda bound: bound.delete(), None)):
        started(cluster, running := submit(until=f"gate{number}"))
        waiting = submit()
        with cluster.broker() as broker:
            bound = queue(broker.default_channel)
            if number == 0:  # afterwards the worker may hold it, having reconnected with its slot busy
                wait_for(lambda bound=bound: bound.queue_declare(passive=True).message_count, "a message")
            if lose:
                lose(bound)
        if not lose:
            rabbitmq_server.wipe()
        cluster.open_gate(f"gate{number}")
        ran_once(cluster, [running, waiting])


def test_work_resumes_unaided_after_lost_connections_and_a_freeze(cluster, rabbitmq_server):
    with Proxy(rabbitmq_server.port) as proxy:
        url = cluster.broker_url.replace(f":{rabbitmq_server.port}/", f":{proxy.port}/")
        cluster.env["TASKHUB_BROKER_URL"] = f"{url}?heartbeat=1"
        cluster.run()
        for _ in range(3):
            tasks = [submit(seconds=0.1) for _ in range(4)]
            started(cluster, tasks[0])
            proxy.cut()
            wait_for(lambda: health.report()["status"] == "degraded", "health to show the loss")
            proxy.restore()
            ran_once(cluster, tasks)
        rabbitmq_server.freeze()
        task = submit()
        wait_for(lambda: health.report()["workers"]["consuming"] == 0, "health to show that nothing is consumed")
        wait_for(lambda: health.report()["broker"] == "down", "health to show the freeze")
        rabbitmq_server.thaw()
        ran_once(cluster, [task])
        wait_for(lambda: health.report()["status"] == "ok", "health to recover")


def test_long_waits_and_long_runs_outlast_the_consumer_timeout(cluster, rabbitmq_server):
    with rabbitmq_server.configured(consumer_timeout=1000, channel_tick_interval=200):
        worker = cluster.run()
        delayed, long = submit(options={"delay": 2.5}), submit(until="end")
        backed_off = submit(options={"backoff": {"initial": 2.5}}, fails=1)
        wait_for(lambda: "PRECONDITION_FAILED" in worker.log.read_text(), "the broker to lose patience")
        ran_once(cluster, [delayed])
        assert (cluster.wait(backed_off).status, starts(cluster, backed_off)) == ("succeeded", [1, 2])
        cluster.open_gate("end")
        ran_once(cluster, [long])
        both = [submit(until="last") for _ in range(2)]
        assert len({started(cluster, task).pid for task in both}) == 2
