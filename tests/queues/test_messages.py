"""What needs no RabbitMQ: the checks on a message, grants, kept messages, and the embedded transport."""

import json
from datetime import date
from enum import Enum

import pytest

from taskhub import InvalidInput, messages, publish
from taskhub.celery import arrivals
from taskhub.models import Outbox, Task
from taskhub.models.messages import KeptMessage, Subscription
from taskhub.store import db, outbox, subscriptions
from tests.harness.databases import rows_read
from tests.queues.support import DECLARING
from tests.servers import wait_for
from tests.task_types.queues import login


class Color(Enum):
    RED = "red"


def test_a_tenant_publishes_only_where_it_was_granted(sqlite, owner, outsider, operator):
    message, acme = {"exchange": "orders", "body": {"color": "red"}, "routingField": "color"}, {"X-Tenant-Id": "acme"}
    assert owner.post("/api/messages", message).status_code == 403
    assert owner.post("/api/messages/grants", {"exchange": "orders"}).status_code == 403
    assert operator.post("/api/messages/grants", {"exchange": "orders"}, acme).status_code == 201
    answer = owner.post("/api/messages", message)
    row = Outbox.objects.get()
    assert (answer.status_code, answer.json(), row.routing_key) == (202, {"messageId": row.message_id}, "red")
    assert outsider.post("/api/messages", message).status_code == 403
    assert [client.get("/api/messages").json()["waiting"] for client in (owner, outsider)] == [1, 0]
    assert outsider.get("/api/messages/grants").json()["results"] == []
    assert operator.delete("/api/messages/grants", acme, exchange="orders").status_code == 204
    assert owner.post("/api/messages", message).status_code == 403


@pytest.mark.parametrize(
    "exchange", ["", " ", "taskhub.dlx", " Taskhub.work", "celery.pidbox", "celeryev", "task\nhub.dlx"]
)
def test_nobody_reaches_taskhubs_own_exchanges(sqlite, operator, exchange):
    assert operator.post("/api/messages", {"exchange": exchange, "body": 1}).status_code == 400
    assert operator.post("/api/messages/grants", {"exchange": exchange}).status_code == 400
    assert operator.post("/api/messages/subscriptions", {"exchange": exchange, "type": "echo"}).status_code == 400
    with pytest.raises(InvalidInput):
        publish(exchange, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"routing_key": "é" * 128},
        {"routing_key": "a", "routing_field": "a"},
        {"routing_field": "absent"},
        {"routing_field": "list"},
        {"routing_header": "absent"},
        {"headers": {"CC": "other"}},
        {"headers": {"X-Taskhub-Tenant": "rival"}},
        {"headers": {"n": 2**63}},
        {"headers": {"n": None}},
        {"headers": {"text": "x" * 20_000}},
        {"message_id": "a\0"},
        {"tenant": "nobody"},
    ],
)
def test_a_message_that_the_broker_could_not_carry_is_refused_at_once(sqlite, options):
    with pytest.raises(InvalidInput):
        publish("orders", {"a": "b", "list": [1]}, **options)
    assert not Outbox.objects.exists()


def test_typed_values_route_and_travel_as_their_json(sqlite):
    for value in (Color.RED, 7, date(2030, 1, 2)):
        publish("orders", {"by": value}, routing_field="by")
    rows = Outbox.objects.order_by("id")
    assert [row.routing_key for row in rows] == ["red", "7", "2030-01-02"] and rows[0].body == b'{"by":"red"}'


def test_a_type_picks_its_queue_from_its_payload(sqlite):
    login.delay("ann", "secret", "eu")
    assert Task.objects.get().queue == "eu"


@pytest.mark.parametrize(
    ("pattern", "taken", "left"),
    [
        ("#", ["", "a", "a.b"], []),
        ("a.*", ["a.b", "a."], ["a", "a.b.c", "b.a"]),
        ("a.#.z", ["a.z", "a.b.c.z"], ["a", "a.z.b"]),
        ("*", ["a"], ["", "a.b"]),
        ("", [""], ["a"]),
    ],
)
def test_patterns_match_as_on_a_topic_exchange(pattern, taken, left):
    assert [key for key in taken + left if subscriptions.takes(Subscription(keys=[pattern]), key)] == taken


def test_kept_messages_are_private_and_can_be_retried_or_purged(database, owner, outsider, operator):
    publish("orders", b"\xff", "blue", tenant="acme")
    outbox.give_up(list(Outbox.objects.all()), "unroutable", "Nobody is bound.")
    wrong = messages.add_subscription(type="queues.kept", exchange="texts", tenant="acme")
    arrivals.accept([(wrong, KeptMessage(exchange="texts", body=b'{"a": 1}'))])

    assert outsider.get("/api/messages").json()["kept"] == outsider.get("/api/messages/kept").json()["results"] == []
    assert outsider.post("/api/messages/kept/purge", {}).json() == {"count": 0}
    [blue] = owner.get("/api/messages/kept").json()["results"]
    assert outsider.get(f"/api/messages/kept/{blue['id']}").status_code == 404
    assert (
        owner.get(f"/api/messages/kept/{blue['id']}").json().items() >= {"body": "/w==", "encoding": "base64"}.items()
    )
    assert owner.post("/api/messages/kept/retry").json() == {"count": 0}
    messages.grant("acme", "orders")
    assert owner.post("/api/messages/kept/retry").json() == {"count": 1} and Outbox.objects.get().routing_key == "blue"

    assert operator.get("/api/messages").json()["kept"] == [{"exchange": "texts", "reason": "invalid", "count": 1}]
    assert operator.post("/api/messages/kept/retry").json() == {"count": 0} and messages.kept().count() == 1
    binding = {"type": "queues.kept", "exchange": "texts", "into": "text"}
    assert owner.post("/api/messages/subscriptions", binding).status_code == 403
    operator.post("/api/messages/subscriptions", binding, {"X-Tenant-Id": "acme"})
    assert operator.post("/api/messages/kept/retry").json() == {"count": 1} and not messages.kept()
    assert json.loads(Task.objects.get(tenant="acme").payload) == {"text": '{"a": 1}'}


def test_embedded_messages_reach_subscriptions_and_say_what_needs_rabbitmq(sqlite):
    for _ in range(2):
        publish("paints", {"color": "red"}, "paint.wall", message_id="once")
    publish("paints", {"color": "red"}, "other")
    sqlite.dispatcher(TASKHUB_MODULES=DECLARING)
    wait_for(lambda: not Outbox.objects.exists(), "the outbox to empty")
    assert (Task.objects.get().type, Task.objects.get().payload) == ("queues.paint", '{"color":"red"}')
    assert "needs RabbitMQ" in messages.kept().get().detail


def test_a_turn_is_cut_into_portions_by_its_bytes_and_keeps_its_order(database):
    sent = [publish("out", b"x" * size) for size in [1] * 3 + [1_000_000] * 5 + [1]]
    turn = [[row.message_id for row in outbox.load(portion)] for portion in outbox.next_turn("")]
    assert turn == [sent[:7], sent[7:]]


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_a_turn_does_not_read_the_whole_backlog(database):
    with db.atomic():
        for number in range(6000):
            publish("out", number)
    before = rows_read()
    (portion,) = outbox.next_turn("")
    assert rows_read() - before < 3 * len(portion)
