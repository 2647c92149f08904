import json
import threading
from datetime import timedelta

import pytest
import time_machine

from taskhub import DeadLetterPolicy, InvalidInput, clock, dlq, task
from taskhub.dispatcher.dead_letters import Undertaker
from taskhub.models import DeadLetter, Event, Task
from taskhub.models.dead import DeadLetterJob
from taskhub.store import audit, db, payloads
from tests.queues.support import bury, kill, statuses
from tests.servers import wait_for
from tests.task_types.basic import echo, fail


@pytest.fixture
def undertaker(leader):
    """Call it for one step of a dispatcher that has just taken over."""
    leadership = leader()
    return lambda: Undertaker(leadership, threading.Event()).step()


def test_deaths_group_by_type_and_error_whatever_the_particulars(database, owner):
    refused = [bury(error=f"Order {n} of 'user{n}' was refused", tenant="acme")[0] for n in range(3)]
    bury(2, "It ran past its limit", tenant="acme", cause="timeout")
    bury(1, "Order 9 of 'x' was refused", type="mark", tenant="acme")
    first, second, third = owner.get("/api/dlq/groups").json()["results"]
    assert (first["type"], first["count"], first["cause"], first["taskId"]) == ("echo", 3, "exception", refused[-1])
    assert first["traceback"] == "Traceback: Order 2 of 'user2' was refused" and first["firstSeen"] < first["lastSeen"]
    assert (second["count"], second["cause"], third["type"]) == (2, "timeout", "mark")

    def listed(**query):
        return [row["id"] for row in owner.get("/api/dlq", **query).json()["results"]]

    assert listed(group=first["group"]) == refused[::-1]
    assert listed(group=first["group"], since=first["lastSeen"]) == refused[2:]
    assert listed(until=first["lastSeen"]) == refused[1::-1] == listed(ids=",".join(refused[:2]))
    assert listed(type="MARK") == [third["taskId"]] and len(listed(cause="Timeout")) == 2
    assert listed(limit=3, cursor=owner.get("/api/dlq", limit=3).json()["next"]) == refused[::-1]


def test_a_dry_run_counts_and_a_limit_takes_those_that_died_first(database, owner):
    dead = bury(8, tenant="acme")
    assert owner.post("/api/dlq/replay", {"dryRun": True}).json() == {"count": 8, "dryRun": True, "job": None}
    answer = owner.post("/api/dlq/replay", {"type": "echo", "limit": 5}).json()
    assert (answer["count"], answer["job"]["status"], answer["job"]["done"]) == (5, "finished", 5)
    assert statuses(dead) == ["queued"] * 5 + ["dead"] * 3
    assert audit.events(Task.objects.get(id=dead[0]))[-1][::4] == ("replayed", f"key:{owner.key[:11]}")
    assert owner.post("/api/dlq/purge", {}).json()["job"]["actor"] == f"key:{owner.key[:11]}"
    assert statuses(dead) == ["queued"] * 5 + [None] * 3


def test_a_tenant_neither_sees_nor_touches_anothers_dead_tasks(sqlite, owner, outsider, operator):
    [dead] = bury(tenant="acme")
    job = owner.post("/api/dlq/replay", {"rate": "1/s"}).json()["job"]
    for path in ("/api/dlq", "/api/dlq/groups", "/api/dlq/jobs"):
        assert outsider.get(path).json()["results"] == [] != operator.get(path).json()["results"]
    assert b"".join(outsider.get("/api/dlq/export").streaming_content) == b""
    for path in ("/api/dlq/replay", "/api/dlq/purge"):
        assert outsider.post(path, {"ids": [dead]}).json()["count"] == 0
        assert outsider.post(path, {"tenant": "acme"}).status_code == 403
    assert operator.post("/api/dlq/purge", {"tenant": "rival"}).json()["count"] == 0
    assert outsider.post(f"/api/dlq/{dead}/replay").status_code == 404
    assert outsider.post(f"/api/dlq/jobs/{job['id']}/cancel").status_code == 404
    assert outsider.post("/api/dlq/policies", {"type": "echo", "action": "expire", "after": 0}).status_code == 403
    assert statuses([dead]) == ["dead"]


@pytest.mark.parametrize(
    "body",
    [{"typ": "echo"}, {"type": ""}, {"group": "\0"}, {"limit": 0}, {"rate": "fast"}, {"since": "2030-01-01"}, [], b""],
)
def test_a_doubtful_filter_purges_nothing(sqlite, operator, body):
    dead = bury()
    assert operator.post("/api/dlq/purge", body).status_code == 400
    assert operator.post("/api/dlq/purge", {"ids": []}).json()["count"] == 0
    assert statuses(dead) == ["dead"]


def test_a_replay_takes_only_what_was_dead_when_it_was_asked_for(database, undertaker):
    dead = bury(5)
    job = dlq.replay(rate="1000/s", since=clock.utcnow() - timedelta(days=1))
    later = bury(2)
    undertaker()
    with time_machine.travel(clock.utcnow() - timedelta(hours=1)):  # on a worker whose clock is behind
        again = kill([task_id for task_id, status in zip(dead, statuses(dead), strict=True) if status == "queued"])
    assert again
    for _ in range(5):
        undertaker()
    job.refresh_from_db()
    assert (job.status, job.done) == ("finished", 5)
    assert {letter.task_id for letter in DeadLetter.objects.all()} == {*again, *later}


def test_a_replay_keeps_its_pace_and_can_be_cancelled(sqlite, owner, undertaker):
    dead = bury(10, tenant="acme")
    with time_machine.travel(clock.utcnow(), tick=False) as time:
        path = "/api/dlq/jobs/" + owner.post("/api/dlq/replay", {"rate": "6/m"}).json()["job"]["id"]
        done = []
        for seconds in (0, 9, 2, 3600, 0):
            time.shift(seconds)
            undertaker()
            done.append(owner.get(path).json()["done"])
        assert done == [1, 1, 2, 3, 3]
        assert owner.post(f"{path}/cancel").json()["cancelledBy"] == f"key:{owner.key[:11]}"
        time.shift(60)
        undertaker()
    assert statuses(dead).count("dead") == 7 and owner.get(path).json()["status"] == "cancelled"


def test_few_replayed_tasks_wait_at_once_and_a_stalled_queue_holds_up_no_other(sqlite, leader):
    stalled, flowing = bury(60, queue="nobody"), bury(60)
    dlq.replay()
    dlq.replay()  # a second job shares the bound
    service = Undertaker(leader(), threading.Event())
    for _ in range(60):
        service.step()
        db.execute("UPDATE taskhub_task SET status = 'succeeded' WHERE status = 'queued' AND queue = 'default'")
    assert statuses(stalled).count("queued") == 2 and set(statuses(flowing)) == {"succeeded"}


def test_a_large_purge_is_left_to_the_dispatcher(sqlite, undertaker):
    bury(250)
    job = dlq.purge()
    assert (job.status, job.total, Task.objects.count()) == ("running", 250, 250)
    undertaker(), undertaker()
    assert (DeadLetterJob.objects.get().status, Task.objects.count()) == ("finished", 0)


def test_an_edit_is_checked_and_keeps_a_masked_secret(sqlite, owner):
    [dead] = bury(type="queues.login", tenant="acme", payload={"user": "ann", "password": "hunter2"}, maxRetries=7)
    [exported] = map(json.loads, b"".join(owner.get("/api/dlq/export").streaming_content).splitlines())
    assert exported["payload"] == {"user": "ann", "password": payloads.MASK} and exported["traceback"]
    assert owner.get("/api/dlq", full="true").json()["results"] == [exported]

    path = f"/api/dlq/{dead}/replay"
    assert "payload.usr" in owner.post(path, {"payload": {"usr": "bob"}}).json()["fields"]
    answer = owner.post(path, {"payload": {**exported["payload"], "user": "bob", "region": "eu"}}).json()
    assert (answer["status"], answer["queue"], answer["maxRetries"]) == ("queued", "eu", 7)
    assert json.loads(Task.objects.get().payload) == {"user": "bob", "password": "hunter2", "region": "eu"}
    assert owner.post(path).status_code == 409


def test_a_tenant_may_replay_a_private_type_but_not_choose_its_arguments(sqlite, owner):
    [dead] = bury(type="queues.kept", tenant="acme", payload="x")
    assert owner.post(f"/api/dlq/{dead}/replay", {"payload": "y"}).status_code == 400
    assert owner.post(f"/api/dlq/{dead}/replay").json()["payload"] == {"text": "x"}


def test_an_export_holds_every_task_once(sqlite):
    dead = bury(230)
    assert [record["id"] for record in dlq.export()] == dead[::-1]


def test_a_types_policy_outranks_its_queues_and_an_operators_outranks_the_code(database, undertaker, operator):
    dead = [bury(type=name, payload="x")[0] for name in ("queues.kept", "queues.expiring", "queues.returning", "echo")]
    operator.post("/api/dlq/policies", {"queue": "default", "action": "expire", "after": "1h"})
    operator.post("/api/dlq/policies", {"type": "Queues.Expiring", "action": "keep"})
    dlq.set_policy(DeadLetterPolicy(action="keep"), type="echo")
    with time_machine.travel(clock.utcnow() + timedelta(minutes=59)) as time:
        undertaker()
        assert statuses(dead) == ["dead", "dead", "queued", "dead"]
        time.shift(61)
        assert operator.delete("/api/dlq/policies", type="queues.expiring").status_code == 204
        undertaker()
        assert statuses(dead) == [None, None, "queued", "dead"]


def test_a_policy_replays_for_its_rounds_and_a_person_starts_them_anew(sqlite, undertaker):
    dead = bury()
    dlq.set_policy(DeadLetterPolicy(action="replay", after=0, rounds=2), type="echo")
    for _ in range(2):
        for _ in range(2):
            undertaker()
            assert statuses(dead) == ["queued"]
            kill(dead)
        undertaker()
        assert statuses(dead) == ["dead"] and dlq.latest()[0].rounds == 2
        dlq.replay()
        kill(dead)


def test_a_bad_policy_fails_where_it_is_written(sqlite):
    with pytest.raises(ValueError, match="need `after`"):
        task(dead_letters={"action": "expire"})(lambda: None)
    with pytest.raises(InvalidInput, match="Did you mean 'echo'"):
        dlq.set_policy(DeadLetterPolicy(action="keep"), type="ecko")


def test_a_paced_replay_outlives_its_dispatcher_and_runs_each_task_once(rabbitmq):
    dead = bury(400, type="mark")
    rabbitmq.env["TASKHUB_LEASE_SECONDS"] = "10"
    dispatcher = rabbitmq.dispatcher()
    rabbitmq.worker()
    job = dlq.replay(rate="100/s")
    wait_for(DeadLetterJob.objects.filter(done__gte=100).exists, "the replay to get going")
    dispatcher.kill()
    rabbitmq.start("dispatcher")
    job = wait_for(DeadLetterJob.objects.filter(id=job.id, status="finished", done=400).first, "its end", 120)
    rabbitmq.drain()
    assert sorted(entry.task for entry in rabbitmq.ledger("start")) == sorted(dead)
    assert Event.objects.filter(event="replayed").count() == 400
    assert job.finished_at - job.created_at >= timedelta(seconds=3.4)


def test_an_edited_step_of_a_chain_still_leads_to_the_next(sqlite):
    sqlite.run()
    last = (fail.s(permanent=True) | echo.s()).delay()
    dead = wait_for(dlq.latest, "a death")[-1]
    assert dlq.edit(dead.id, {"times": 0})
    assert json.loads(sqlite.wait(last, "succeeded").result) == "recovered"
