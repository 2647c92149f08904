"""What one tenant can make the shared parts do is bounded."""

import pytest
from django.test.utils import CaptureQueriesContext

from taskhub.models import Task
from taskhub.store import db, queue_names, refusals, tally, transitions
from tests.harness.http import Client


@pytest.fixture(autouse=True)
def unremembered(monkeypatch):
    monkeypatch.setattr(queue_names, "_used", {})
    monkeypatch.setattr(refusals, "count", lambda limit: None)  # its thread would outlive the test


def submit_to(client, *queues):
    return client.post("/api/tasks/bulk", {"tasks": [{"type": "echo", "queue": queue} for queue in queues]})


def test_a_tenant_cannot_make_up_queue_names_without_end(database, settings, owner, outsider, operator):
    settings.TASKHUB_MAX_UNSERVED_QUEUES, settings.TASKHUB_QUEUES = 2, "listed"
    assert "queue" in submit_to(owner, "a", "b", "c").json()["fields"]
    assert [submit_to(owner, queue).status_code for queue in ("a", "b", "c", "a", "listed")] == [
        201,
        201,
        400,
        201,
        201,
    ]
    db.transactional(tally.run)()
    transitions.delete(list(Task.objects.values_list("id", flat=True)))
    assert [submit_to(owner, queue).status_code for queue in ("c", "b")] == [400, 201]
    schedule = {"name": "sly", "every": 3600, "task": {"type": "echo", "queue": "c"}}
    assert owner.post("/api/schedules", schedule).status_code == 201
    assert owner.post("/api/schedules/sly/run").status_code == 400
    assert submit_to(outsider, "c").status_code == submit_to(operator, *"cdefg").status_code == 201


@pytest.mark.parametrize(("limit", "code"), [({"backlog": 1}, "backlog_full"), ({"rate": "2/d"}, "rate_limited")])
def test_cancelling_and_retrying_does_not_get_round_a_limit(sqlite, operator, time_machine, limit, code):
    time_machine.move_to("2030-01-01T12:00:00Z", tick=False)
    owner = Client.of_tenant("acme", **limit)
    first = owner.submit()
    owner.post(f"/api/tasks/{first}/cancel")
    owner.submit()
    assert owner.post(f"/api/tasks/{first}/retry").json()["code"] == code
    assert Task.objects.get(id=first).status == "cancelled"
    assert operator.post(f"/api/tasks/{first}/retry").json()["status"] == "queued"


@pytest.mark.parametrize("ending", ["succeeded", "cancelled"])
def test_many_dependents_cost_the_dispatcher_few_statements(database, owner, ending):
    root = owner.submit()
    assert owner.post("/api/tasks/bulk", {"tasks": [{"type": "echo", "dependsOn": [root]}] * 300}).status_code == 201
    Task.objects.filter(id=root).update(status=ending)
    with CaptureQueriesContext(db.connection()) as statements:
        db.transactional(tally.run)()
    assert len(statements) < 50
    dependents = Task.objects.exclude(id=root)
    moved = dependents.filter(status="cancelled") if ending == "cancelled" else dependents.filter(run_at__isnull=False)
    assert moved.count() == 300


def test_a_tenant_cannot_outlast_a_types_own_time_limit(sqlite, owner, operator):
    assert "timeout" in owner.post("/api/tasks", {"type": "engine.brief", "timeout": 6}).json()["fields"]
    assert owner.submit("engine.brief", timeout=5) and operator.submit("engine.brief", timeout=6)
