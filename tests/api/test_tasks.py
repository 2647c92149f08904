"""Reading and changing tasks, with no worker."""

import random
from base64 import urlsafe_b64encode
from itertools import product

from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskhub import clock
from taskhub.api import tasks as views
from taskhub.models import Task
from taskhub.store import db, listing, tally, transitions
from taskhub.store.records import NewTask
from tests.harness.http import Client


def ids(response):
    assert response.status_code == 200, response.content
    return [task["id"] for task in response.json()["results"]]


def settle():
    while db.transactional(tally.run)():
        pass


def test_every_combination_of_filters_finds_what_a_scan_finds(database, monkeypatch):
    monkeypatch.setattr(listing, "_GLANCE", 8)
    dice = random.Random(4)
    for round in range(12):
        new = [
            NewTask(
                *(dice.choices("ab", (9, 1))[0], "{}", dice.choices("qr", (9, 1))[0]),
                tenant=dice.choice(["t", "u"]),
                priority=dice.choice([1, 5]),
                run_at=dice.choice([None, None, clock.after(999)]),
            )
            for _ in range(20)
        ]
        transitions.submit(new)
        transitions.cancel(dice.sample(list(Task.objects.order_by("id").values_list("id", flat=True)), 4))
        if round < 11:  # the last tasks and cancellations are not in the counts yet
            settle()
    rows = list(Task.objects.order_by("-created_at", "-id"))
    since = clock.to_micros(rows[200].created_at)
    statuses = [(), ("queued",), ("cancelled", "scheduled"), ("dead",)]
    for case in product([None, "t"], statuses, [None, "a", "b"], [None, "q", "r"], [None], [None, since]):
        wanted = listing.Filter(*case)
        expected = [
            row.id
            for row in rows
            if wanted.tenant in (None, row.tenant)
            and row.status in (wanted.statuses or [row.status])
            and wanted.type in (None, row.type)
            and wanted.queue in (None, row.queue)
            and clock.to_micros(row.created_at) >= (wanted.since or 0)
        ]
        found = listing.newest(wanted, 5)
        found += listing.newest(wanted, 25, found[-1]) if found else []
        assert [task_id for _, task_id in found] == expected[:30], wanted


def test_a_rare_task_is_found_without_reading_the_history(sqlite, owner, operator):
    rare = owner.submit(queue="rare", delay=999)
    transitions.submit([NewTask("echo", "{}", "default", tenant="acme") for _ in range(20_000)])
    settle()
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1000)

    def cost(function):
        steps.clear()
        return function(), len(steps)

    _, scan = cost(lambda: Task.objects.filter(queue="rare").count())
    for caller, filters in product([owner, operator], [{"queue": "rare"}, {"status": "scheduled", "type": "echo"}]):
        before = Task.objects.order_by("created_at")[1].created_at.isoformat()
        found, spent = cost(lambda: ids(caller.get("/api/tasks", **filters, createdBefore=before)))  # noqa: B023
        assert found == [rare] and spent < scan / 3


def test_pages_follow_by_cursor_or_offset_and_leave_out_bodies(database, owner):
    owner.post("/api/tasks/bulk", {"tasks": [{"type": "echo", "payload": "large"}] * 7})
    newest = list(Task.objects.order_by("-id").values_list("id", flat=True))
    with CaptureQueriesContext(connection) as queries:
        first = owner.get("/api/tasks", limit=4)
        assert queries and not any("payload" in query["sql"] for query in queries)
    owner.submit()
    second = owner.get("/api/tasks", limit=4, cursor=first.json()["next"])
    assert ids(first) + ids(second) == newest and second.json()["next"] is None
    assert ids(owner.get("/api/tasks", limit=2, offset=3)) == newest[2:4]


def test_filters_are_read_as_people_type_them(sqlite, owner, operator):
    early = owner.submit(idempotencyKey="Key")
    late = owner.submit("add", payload={"a": 1, "b": 2}, delay=99)
    moment = Task.objects.get(id=late).created_at.isoformat()
    assert ids(owner.get("/api/tasks", status="Scheduled, DEAD", queue="")) == [late]
    assert ids(owner.get("/api/tasks", status=["queued", "scheduled"])) == [late, early]
    assert ids(owner.get("/api/tasks", type="ECHO")) == [early]
    assert ids(owner.get("/api/tasks", createdAfter=moment.replace("+", " "))) == [late]
    assert ids(owner.get("/api/dlq", since=moment.replace("+", " "))) == []
    assert ids(owner.get("/api/tasks", createdBefore=moment)) == [early]
    assert ids(owner.get("/api/tasks", idempotencyKey="key")) == []
    assert ids(operator.get("/api/tasks", idempotencyKey="Key")) == [early]
    for query, cause in [
        ({"status": "qeued"}, "Did you mean 'queued'"),
        ({"staus": "queued"}, "Did you mean 'status'"),
        ({"cursor": "nonsense"}, "earlier page"),
        ({"cursor": urlsafe_b64encode(b'["0001-01-01T00:00:00+23:00", "a"]').decode()}, "earlier page"),
        ({"limit": 501}, "500"),
        ({"type": "a\0"}, "NUL"),
    ]:
        refused = owner.get("/api/tasks", **query)
        assert refused.status_code == 400 and cause in refused.json()["message"]


def test_a_task_is_cancelled_retried_and_deleted_with_its_actor_on_record(database, owner):
    path = f"/api/tasks/{owner.submit()}"
    assert owner.get(f"{path}/result").status_code == 202
    assert owner.post(f"{path}/retry").status_code == 409
    assert owner.post(f"{path}/cancel").json()["status"] == owner.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert owner.get(f"{path}/result", wait=30).json() == {"status": "cancelled", "result": None, "error": None}
    assert Client.logged_in("acme").post(f"{path}/retry").json()["status"] == "queued"
    key = f"key:{owner.key[:11]}"
    story = [(line["event"], line["actor"]) for line in owner.get(f"{path}/events").json()["results"]]
    assert story == [("submitted", key), ("cancelled", key), ("replayed", "user:person-of-acme")]
    assert owner.get("/api/summary").json()["counts"]["queued"] == 1
    assert [owner.delete(path).status_code for _ in range(2)] == [204, 404]
    assert owner.get("/api/summary").json()["total"] == 0
    assert owner.get("/api/tasks/a%00b").status_code == 404


def test_many_tasks_are_cancelled_by_filter(database, owner, outsider, monkeypatch):
    monkeypatch.setattr(views, "_CANCEL_BATCH", 3)
    for caller in (owner, outsider):
        caller.post("/api/tasks/bulk", {"tasks": [{"type": "echo"}] * 8 + [{"type": "mark"}]})
    for vague in ({}, {"dryRun": False}, {"type": None}, {"status": ""}, {"type": ""}, {"status": "dead"}):
        assert owner.post("/api/tasks/cancel", vague).status_code == 400
    assert owner.post("/api/tasks/cancel", {"type": "echo", "dryRun": True}).json() == {"count": 8, "more": False}
    assert not Task.objects.filter(status="cancelled").exists()
    assert owner.post("/api/tasks/cancel", {"type": "echo"}).json() == {"count": 8, "more": False}
    assert list(Task.objects.filter(status="cancelled").values_list("tenant", "type")) == [("acme", "echo")] * 8


def test_health_tells_of_tasks_only_to_those_who_see_every_tenant(sqlite, stranger, owner, operator):
    owner.submit()
    for caller in (stranger, owner, Client("th_unknown"), Client.logged_in("acme")):
        health = caller.get("/health").json()
        assert health["status"] == "degraded" and health["problems"]
        assert health["waiting"] is health["dead"] is health["oldestWaitingSeconds"] is None
    for caller in (operator, Client.of_role("metrics"), Client.logged_in()):
        health = caller.get("/health").json()
        assert (health["waiting"], health["dead"]) == (1, 0)


def test_task_types_come_with_their_schemas_and_private_ones_only_to_operators(sqlite, owner, operator):
    public = {kind["name"]: kind for kind in owner.get("/api/task-types").json()["results"]}
    assert public["add"]["schema"]["required"] == ["a", "b"] and public["add"]["description"] == "Add two numbers."
    assert "private" not in public and owner.get("/api/task-types/private").status_code == 404
    assert "private" in [kind["name"] for kind in operator.get("/api/task-types").json()["results"]]


def test_only_an_operator_pauses_or_limits_and_a_misspelt_name_is_refused(database, owner, operator):
    path = f"/api/tasks/{owner.submit(queue='mail/eu')}"
    for thing in ("queues/mail/eu", "task-types/echo", "tenants/acme"):
        assert owner.post(f"/api/{thing}/pause").status_code == 403
        assert owner.patch(f"/api/{thing}", {"concurrency": 9}).status_code == 403
        assert operator.post(f"/api/{thing}/pause").json()["paused"] is True
        limited = operator.patch(f"/api/{thing}", {"concurrency": 2, "startRate": "5/s"}).json()
        assert (limited["paused"], limited["concurrency"], limited["startRate"]) == (True, 2, "5/s")
        assert owner.get(path).json()["waitingOn"]["reason"] == "paused"
        assert "startRate" in operator.patch(f"/api/{thing}", {"startRate": "5/week"}).json()["fields"]
        operator.post(f"/api/{thing}/resume")
        lifted = operator.patch(f"/api/{thing}", {"startRate": None}).json()
        assert (lifted["paused"], lifted["concurrency"], lifted["startRate"]) == (False, 2, None)
    assert "Did you mean 'default'" in operator.post("/api/queues/defualt/pause").json()["message"]
