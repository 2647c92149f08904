import json
from collections import Counter

import pytest
from django.db.models import Count

from taskhub.models import Task
from taskhub.store import audit, counts, leases
from tests.servers import RabbitMQ, wait_for
from tests.task_types import engine
from tests.task_types.basic import echo, mark


def test_a_thousand_tasks_run_once_each_spread_over_three_workers(cluster):
    cluster.dispatcher()
    workers = [cluster.worker(slots=1) for _ in range(3)]
    results = mark.delay_many([(0.002,)] * 1000)
    cluster.drain()
    starts = cluster.ledger("start")
    assert Counter(entry.task for entry in starts) == {result.id: 1 for result in results}
    assert {entry.worker for entry in starts} == {worker.name for worker in workers}
    assert counts.by_status()["succeeded"] == 1000


def test_a_worker_takes_only_the_queues_that_it_is_given(cluster):
    cluster.run("-Q", "reports")
    other, mine = echo.delay(), echo.apply_async(queue="reports")
    assert cluster.wait(mine).status == "succeeded"
    assert Task.objects.get(id=other.id).status == "queued"


def test_short_tasks_share_messages_and_each_keeps_its_own_outcome(cluster):
    results = echo.delay_many([(n,) for n in range(500)])
    repeatable = engine.repeatable.delay_many([(n,) for n in range(1000)])
    cluster.run()
    cluster.drain()
    rows = Task.objects.in_bulk()
    assert [json.loads(rows[result.id].result) for result in results] == list(range(500))
    singly = Task.objects.filter(type="echo").aggregate(
        m=Count("token", distinct=True), c=Count("finished_at", distinct=True)
    )
    assert singly["m"] < singly["c"]
    for n, result in enumerate(repeatable):
        expected = ("dead", None) if n % 100 == 99 else ("succeeded", json.dumps(n * 2 if n % 2 else None))
        assert (rows[result.id].status, rows[result.id].result, rows[result.id].attempts) == (*expected, 1)
    assert len({rows[result.id].started_at for result in repeatable}) < 1000


@pytest.mark.parametrize("kind", [engine.logs, engine.logs_repeatably], ids=["bundled", "repeatable"])
def test_tasks_that_share_a_message_each_keep_their_own_log(cluster, kind):
    results = kind.delay_many([(n,) for n in range(300)])
    cluster.run()
    cluster.drain()
    assert Task.objects.values("token").distinct().count() < 200
    for n, result in enumerate(results):
        logs = audit.logs(result.id)
        assert [text.partition("Line ")[2].strip() for text in logs.values()] == ([f"{n}."] if n % 3 else [])


def test_retries_share_messages_too_and_a_success_leaves_no_error_behind(cluster):
    engine.fails_at_first.delay_many([(n % 3,) for n in range(600)])
    cluster.run()
    cluster.drain()
    rows = Task.objects.values_list("status", "error", "attempts", "result")
    assert Counter(rows) == {("succeeded", None, n, str(n)): 200 for n in (1, 2, 3)}
    assert Task.objects.filter(attempts__gt=1).values("token").distinct().count() < 400


def test_large_payloads_in_a_bundle_arrive_whole(cluster):
    values = ["é" * 100_000 if n % 50 == 49 else n for n in range(300)]
    results = echo.delay_many([(value,) for value in values])
    cluster.run()
    assert [result.get(timeout=60) for result in results] == values


def test_a_slow_task_does_not_hold_up_its_bundle(cluster):
    slow = mark.delay_many([{"until": "go"} if n == 150 else {} for n in range(300)])[150]
    cluster.run()
    wait_for(lambda: counts.by_status()["succeeded"] == 299, "all but the slow task")
    cluster.open_gate("go")
    assert cluster.wait(slow).attempts == 1


def test_an_autoscaling_worker_grows_under_load_and_shrinks_beside_a_trickle(cluster):
    cluster.dispatcher()
    cluster.worker("--autoscale=4,1", AUTOSCALE_KEEPALIVE="1")

    def processes():
        return leases.live_workers()[0].processes

    assert processes() == 1
    mark.delay_many([{"until": "go"}] * 6)
    wait_for(lambda: counts.by_status()["running"] == processes() == 4, "four processes at work")
    cluster.open_gate("go")
    wait_for(lambda: cluster.wait(echo.delay()) and processes() <= 2, "the pool to shrink beside a trickle")
    wait_for(lambda: processes() == 1, "the pool to shrink to its minimum")
    cluster.drain()
    assert set(Task.objects.values_list("status", "attempts")) == {("succeeded", 1)}


@pytest.mark.parametrize("cluster", ["mysql"], indirect=True)
def test_tasks_submitted_while_the_broker_is_down_run_when_it_returns(cluster):
    with RabbitMQ() as broker:
        cluster.env["TASKHUB_BROKER_URL"] = broker.url
        cluster.run()
        broker.kill()
        wait_for(lambda: not leases.live_leader().broker_up, "the dispatcher to miss the broker")
        results = echo.delay_many([(n,) for n in range(20)])
        assert counts.by_status()["queued"] == 20
        broker.start()
        assert [result.get(timeout=60) for result in results] == list(range(20))
