"""taskhub on RabbitMQ, with pika as the other service."""

import json
import time
from itertools import pairwise

import pika
import pytest
from django.contrib.auth.models import Group
from django.db import transaction

from taskhub import messages, publish
from taskhub.broker import topology
from taskhub.models import Outbox, Task
from taskhub.models.messages import Subscription
from taskhub.store import audit, tenants
from tests.harness.stacks import require
from tests.queues.support import DECLARING, OtherService
from tests.servers import RabbitMQ, wait_for
from tests.task_types.basic import fail


@pytest.fixture(scope="module")
def running(stacks):
    with stacks.cluster("mysql") as cluster:
        cluster.env |= {"TASKHUB_MODULES": DECLARING, "TASKHUB_MESSAGE_TRIES": "2"}
        cluster.run(slots=3)
        wait_for(lambda: sum(bool(row.bound) for row in Subscription.objects.all()) == 5, "the subscriptions")
        yield cluster


@pytest.fixture
def hub(running):
    running.activate()
    return running


@pytest.fixture
def other(hub):
    service = OtherService(hub.broker_url)
    yield service
    service.connection.close()
    messages.purge()


def task_with(text, type=None):
    rows = Task.objects.filter(payload__contains=text, **({"type": type} if type else {}))
    return wait_for(rows.first, f"a task with {text!r}")


def kept(count, **filters):
    wait_for(lambda: messages.kept(**filters).count() >= count, f"{count} kept messages")
    found = list(messages.kept(**filters))
    assert len(found) == count
    return found


def subscribed(**binding):
    row = messages.add_subscription(**binding)
    wait_for(lambda: Subscription.objects.get(id=row.id).bound == row.keys, "the binding")
    return Subscription.objects.get(id=row.id)


def sent():
    wait_for(lambda: not Outbox.objects.exists(), "the outbox to empty")


def test_plain_text_runs_a_task(hub, other):
    other.send("texts", "kept", "\ufeffhéllo 🎉".encode())
    done = hub.wait(task_with("héllo"))
    assert (done.status, json.loads(done.result), done.actor) == ("succeeded", "héllo 🎉", "message:texts")


def test_failing_text_backs_off_and_then_follows_its_policy(hub, other):
    for key in ("kept", "expiring", "returning"):
        other.send("texts", key, f"fail {key}")
    stays, expires, returns = (task_with(f"fail {key}") for key in ("kept", "expiring", "returning"))

    wait_for(lambda: not Task.objects.filter(id=expires.id).exists(), "the expiring task to go")
    gone_at = hub.ledger("start", expires)[-1].at + 2
    assert len(hub.ledger("start", expires)) == 3 and gone_at <= time.time()

    wait_for(Task.objects.filter(id=returns.id, attempts=6, status="dead").exists, "a second death")
    starts = [entry.at for entry in hub.ledger("start", returns)]
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    assert all(gap >= least for gap, least in zip(gaps, [0.2, 0.4, 2, 0.2, 0.4], strict=True))
    replays = [line.actor for line in audit.events(hub.wait(returns)) if line.event == "replayed"]
    assert replays == ["policy:dead-letters"]

    assert (hub.wait(stays).status, len(hub.ledger("start", stays))) == ("dead", 3)


def test_an_atomic_handlers_row_and_message_exist_only_if_it_succeeds(hub, other):
    output = other.listen("saved")
    other.send("texts", "save", "fail to save")
    assert (hub.wait(task_with("fail to save")).attempts, Group.objects.count()) == (3, 0)
    other.send("texts", "save", "save this")
    assert hub.wait(task_with("save this")).status == "succeeded"
    sent()
    assert [group.name for group in Group.objects.all()] == ["save this"]
    assert [json.loads(body) for _, body in other.take(output, 1)] == [{"text": "save this"}]


def test_colours_reach_their_own_consumers_and_one_that_nobody_takes_is_kept(other):
    red, green, everything = (other.listen("colors", key) for key in ("red", "green", "#"))
    publish("colors", {"color": "red"}, routing_field="color")
    publish("colors", "green", routing_header="color", headers={"color": "green"})
    publish("colors", {"item": {"color": "blue"}}, routing_field="item.color")
    sent()
    assert [body for _, body in other.take(red, 1)] == [b'{"color":"red"}']
    assert [body for _, body in other.take(green, 1)] == [b"green"]
    assert len(other.take(everything, 3)) == 3 and not messages.kept()

    other.channel.queue_delete(everything)
    for color in ("red", "blue", "green"):
        publish("colors", {"color": color}, routing_field="color")
    [blue] = kept(1)
    assert (blue.reason, blue.routing_key, bytes(blue.body)) == ("unroutable", "blue", b'{"color":"blue"}')
    assert messages.tally(messages.kept()) == [("colors", "unroutable", 1)]

    late = other.listen("colors", "blue")
    assert messages.retry(reason="unroutable") == 1
    assert other.take(late, 1)[0][0].message_id == blue.message_id


def test_a_message_is_persistent_and_carries_its_id_headers_and_sender(other):
    queue, headers = other.listen("plain", kind="fanout"), {"big": 2**62, "low": -(2**40), "ok": True, "é": "🎉"}
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        publish("plain", "rolled back")
        raise ZeroDivisionError
    message_id = publish("plain", b"\xff\x00", headers=headers)
    sent()
    [(properties, body)] = other.take(queue, 1)
    assert (body, properties.message_id, properties.delivery_mode) == (b"\xff\x00", message_id, 2)
    assert properties.headers.items() >= {**headers, "x-taskhub-tenant": "default"}.items()


def test_refused_messages_hold_up_no_others_and_no_death_notice(hub, other):
    other.channel.exchange_declare("inner", "topic", internal=True)
    other.listen("mixed", "full", **{"x-max-length": 0, "x-overflow": "reject-publish"})
    free, deaths = other.listen("mixed", "free"), other.listen("taskhub.dlx", "fail")
    with transaction.atomic():
        for exchange, key in [("amq.forbidden", ""), ("inner", ""), ("mixed", "full"), ("mixed", "free")] * 2:
            publish(exchange, "x", key)
    dead = fail.delay(permanent=True)
    assert json.loads(other.take(deaths, 1)[0][1])["id"] == dead.id
    assert sorted(row.exchange for row in kept(6, reason="refused")) == sorted(["amq.forbidden", "inner", "mixed"] * 2)
    assert len(other.take(free, 2)) == 2


def test_an_exchange_that_was_deleted_is_made_again(other):
    other.listen("fleeting")
    publish("fleeting", "first")
    sent()
    other.channel.exchange_delete("fleeting")
    publish("fleeting", "second")
    assert [(row.reason, bytes(row.body)) for row in kept(1)] == [("unroutable", b"second")]


def test_json_becomes_arguments_and_a_repeated_id_runs_once(hub, other):
    for _ in range(3):  # the key matches both of the type's patterns
        other.send("paints", "paint.urgent", '{"color": "teal", "coats": 2}', message_id="m1", headers={"by": "Ann"})
    other.send("paints", "paint.urgent", '{"color": "grey"}', message_id="m1", content_type="application/json")
    [clash], task = kept(1), hub.wait(task_with("teal"))
    assert task.id in clash.detail and Task.objects.filter(payload__contains="teal").count() == 1
    message = {"exchange": "paints", "routing_key": "paint.urgent", "message_id": "m1", "headers": {"by": "Ann"}}
    assert json.loads(task.result) == {"color": "teal", "coats": 2, "message": message}


def test_a_message_that_cannot_become_a_task_is_kept_with_the_reason(hub, other):
    bad = [
        (b"\xff\xfe", {}, "not UTF-8"),
        (b"{", {"content_type": "Application/JSON; charset=utf-8"}, "not the JSON"),
        (b"[" * 100_000, {"content_type": "application/json"}, "not the JSON"),
        (b'{"colour": "red"}', {}, "Did you mean 'color'?"),
        (b'{"color": NaN}', {}, "NaN"),
        (b"x" * 5_000_000, {}, "the limit is"),
        (b"red", {"correlation_id": b"\xff\xfe"}, "cannot be read"),
        (b"", {"content_type": "application/json", "message_id": "a\0b"}, "not the JSON"),
    ]
    for body, properties, _ in bad:
        other.send("paints", "paint.wall", body, **properties)
    other.send("paints", b"paint.\xff", "ochre", headers={"raw": b"\xff", "nested": {"a": [1]}})
    assert hub.wait(task_with("ochre")).status == "succeeded"
    by_size = {row.size: row for row in kept(len(bad), reason="invalid")}
    for body, _, reason in bad:
        assert reason in by_size[len(body)].detail and body.startswith(bytes(by_size[len(body)].body))


def test_a_subscription_can_be_added_changed_and_removed_while_running(hub, other):
    tenants.create("acme")
    other.channel.exchange_declare("legacy", "direct")
    subscribed(type="echo", exchange="legacy", keys="a", into="value", tenant="acme")
    other.send("legacy", "a", '{"whole": 1}', content_type="application/json")
    task = hub.wait(task_with("whole"))
    assert (task.tenant, json.loads(task.result)) == ("acme", {"whole": 1})

    row = subscribed(type="echo", exchange="legacy", keys="b", tenant="acme")
    with pytest.raises(pika.exceptions.UnroutableError):
        other.send("legacy", "a", "unbound")
    messages.remove_subscription(row)
    wait_for(lambda: not Subscription.objects.filter(id=row.id).exists(), "the subscription to go")
    with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="NOT_FOUND"):
        other.waiting(topology.inbox(row).name)


def test_a_subscription_that_the_broker_refuses_says_why_and_stops_no_other(hub, other):
    row = messages.add_subscription(type="echo", exchange="amq.nothing")
    assert "ACCESS_REFUSED" in wait_for(lambda: Subscription.objects.get(id=row.id).error, "the refusal")
    other.send("texts", "kept", "still working")
    assert hub.wait(task_with("still working")).status == "succeeded"
    messages.remove_subscription(row)
    wait_for(lambda: not Subscription.objects.filter(id=row.id).exists(), "the subscription to go")


def test_no_message_is_lost_to_a_killed_dispatcher_or_a_removed_subscription(rabbitmq):
    dispatcher, other = rabbitmq.dispatcher(TASKHUB_LEASE_SECONDS="5"), OtherService(rabbitmq.broker_url)
    row = subscribed(type="echo", exchange="flood")
    for n in range(1500):
        other.send("flood", "", str(n), message_id=str(n))
        if n == 700:
            dispatcher.kill()
    other.connection.close()
    messages.remove_subscription(row)
    rabbitmq.start("dispatcher", TASKHUB_LEASE_SECONDS="5")
    wait_for(lambda: not Subscription.objects.exists(), "the queue to be drained")
    assert sorted(int(json.loads(task.payload)["value"]) for task in Task.objects.all()) == list(range(1500))


def test_messages_flow_again_after_an_alarm_and_after_the_broker_loses_everything(stacks):
    require(RabbitMQ.missing())
    with RabbitMQ() as broker, stacks.cluster("embedded") as cluster:
        cluster.dispatcher(TASKHUB_BROKER_URL=broker.url)
        subscribed(type="echo", exchange="loop")
        broker.set_alarm(True)
        for n in range(3):
            publish("loop", {"value": n})
        wait_for(lambda: "Relay failed" in cluster.logs(), "the relay to meet the alarm")
        assert Outbox.objects.count() == 3
        broker.set_alarm(False)
        sent()
        wait_for(lambda: Task.objects.count() >= 3, "three tasks")

        broker.wipe()
        publish("loop", {"value": 3})
        wait_for(lambda: Task.objects.count() >= 4, "the fourth task")
        assert sorted(json.loads(task.payload)["value"] for task in Task.objects.all()) == [0, 1, 2, 3]
        assert not messages.kept()
