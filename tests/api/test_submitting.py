import json
from datetime import datetime
from math import inf

import pytest

from taskhub.api import shapes, submit
from taskhub.models import IdempotencyKey, Task
from tests.harness.http import Client


@pytest.mark.parametrize(
    "options", [{}, {"delay": 600, "expiresAt": "2999-01-01T00:00:00Z", "idempotencyKey": "k", "maxRetries": 7}]
)
def test_a_submit_answers_with_the_task_as_it_is_stored(database, owner, options):
    submit._why_queued.cache_clear()
    response = owner.post("/api/tasks", {"type": "ADD", "payload": {"a": 1, "b": 2}, "priority": 8, **options})
    task = response.json()
    assert response.status_code == 201
    assert task.pop("deduplicated") is False
    assert owner.get(response["Location"]).json() == owner.get(f"/api/tasks/{task['id']}/").json() == task
    assert (task["type"], task["tenant"], task["priority"], task["payload"]) == ("add", "acme", 8, {"a": 1, "b": 2})
    expected = ("scheduled", "time") if options else ("queued", "no_dispatcher")
    assert (task["status"], task["waitingOn"]["reason"]) == expected
    assert set(task) == set(shapes.Task.model_json_schema()["properties"])


def nested(depth):
    return b'{"type": "echo", "payload": {"value": ' + b"[" * depth + b"]" * depth + b"}}"


BAD = [
    (b'{"type": "echo"', 400, "body", "not valid JSON"),
    (b'{"type": "\xff"}', 400, "body", "UTF-8"),
    (b"[]", 400, "body", "JSON object"),
    (b"", 400, "type", "required"),
    ({"type": "ad"}, 400, "type", "Did you mean 'add'"),
    ({"type": "private"}, 400, "type", "no public task type"),
    ({"type": "echo", "priorty": 1}, 400, "priorty", "Did you mean 'priority'"),
    ({"type": "add", "payload": {"a": 1}}, 400, "payload.b", "required"),
    ({"type": "add", "payload": {"a": 1, "b": "two"}}, 400, "payload.b", "number"),
    ({"type": "echo", "priority": 11}, 400, "priority", "10"),
    ({"type": "echo", "maxRetries": 101}, 400, "maxRetries", "100"),
    ({"type": "echo", "runAt": "2030-01-01T10:00"}, 400, "runAt", "time zone"),
    ({"type": "echo", "idempotencyKey": "k" * 256}, 400, "idempotencyKey", "255"),
    ({"type": "echo", "idempotencyKey": "a\0b"}, 400, "idempotencyKey", "NUL"),
    ({"type": "echo", "payload": "\ud83d"}, 400, "payload", "surrogate"),
    ({"type": "echo", "payload": "x" * 2**20}, 413, "payload", "limit is 1,048,576"),
    (b'{"type": "echo", "payload": NaN}', 400, "payload", "NaN"),
    (b'{"type": "echo", "payload": [-Infinity]}', 400, "payload", "Infinity"),
    (b'{"type": "echo", "payload": 1e999}', 400, "payload", "Infinity"),
    (b'{"type": "echo", "payload": ' + b"9" * 5000 + b"}", 400, "body", "digits"),
    (nested(65), 400, "payload", "64 deep"),
    (nested(100_000), 400, "body", "64 deep"),
]


def test_bad_input_is_refused_with_its_cause_and_stores_nothing(sqlite, owner):
    for body, status, field, cause in BAD:
        response = owner.post("/api/tasks", body)
        error = response.json()
        assert (response.status_code, error["status"]) == (status, status), error
        assert cause in " ".join(error["fields"][field]) and cause in error["message"]
        assert set(error) == {"timestamp", "status", "code", "error", "message", "fields"}
        assert datetime.fromisoformat(error["timestamp"]).tzinfo
    assert not Task.objects.exists() and not IdempotencyKey.objects.exists()


def test_a_body_is_read_however_it_was_saved_or_labelled(sqlite, owner):
    text = '\r\n{"type": "echo",\r\n "payload": "héllo"}\r\n'
    headers = {"Authorization": f"Bearer {owner.key}"}
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        for label in ("application/json", "application/x-www-form-urlencoded", "text/plain"):
            response = owner.django.generic("POST", "/api/tasks/", text.encode(encoding), label, headers=headers)
            assert response.json()["payload"] == {"value": "héllo"}


def test_an_operator_may_submit_a_private_type_for_any_tenant(sqlite, owner, operator):
    assert operator.post("/api/tasks", {"type": "private"}).json()["tenant"] == "default"
    task = operator.post("/api/tasks", {"type": "private"}, {"X-Tenant-Id": "ACME"}).json()
    assert owner.get(f"/api/tasks/{task['id']}").json()["tenant"] == "acme"
    assert "no tenant" in operator.post("/api/tasks", {"type": "echo"}, {"X-Tenant-Id": "nobody"}).json()["message"]


def test_a_repeated_key_gives_the_first_task_even_after_it_is_deleted(database, owner, outsider):
    body = {"type": "add", "payload": {"a": 1, "b": 2}}
    header = {"Idempotency-Key": "clé".encode().decode("latin-1")}
    first = owner.submit(**body, idempotencyKey="clé")
    again = owner.post("/api/tasks", {**body, "payload": {"b": 2, "a": 1}}, header)
    assert (again.status_code, again.json()["id"], again.json()["deduplicated"]) == (200, first, True)
    changed = owner.post("/api/tasks", {**body, "payload": {"a": 1, "b": 3}}, header)
    assert (changed.status_code, changed.json()["taskId"]) == (409, first)
    assert owner.post("/api/tasks", {**body, "idempotencyKey": "other"}, header).status_code == 400
    assert outsider.submit(**body, idempotencyKey="clé") != first
    owner.delete(f"/api/tasks/{first}")
    assert owner.post("/api/tasks", body, header).json() == {"id": first, "deduplicated": True}


def test_a_bulk_is_all_or_none(database, owner):
    tasks = [{"type": "echo", "payload": n, "idempotencyKey": f"k{n}"} for n in range(3)]
    refused = owner.post("/api/tasks/bulk", {"tasks": [*tasks, {"type": "echo", "priority": -1}, 7]})
    assert set(refused.json()["fields"]) == {"tasks.3.priority", "tasks.4"}
    assert owner.post("/api/tasks/bulk", {"tasks": [*tasks, {**tasks[0], "payload": 9}]}).status_code == 409
    assert owner.post("/api/tasks/bulk", {"tasks": [{"type": "echo"}] * 1001}).status_code == 400
    assert not Task.objects.exists()

    receipts = owner.post("/api/tasks/bulk", {"tasks": [*tasks, tasks[1]]}).json()["tasks"]
    assert [receipt["deduplicated"] for receipt in receipts] == [False, False, False, True]
    assert [json.loads(Task.objects.get(id=each["id"]).payload)["value"] for each in receipts] == [0, 1, 2, 1]


def test_a_task_in_a_bulk_is_stored_as_it_would_be_alone(sqlite, owner):
    needed = owner.submit()
    options = {"priority": 9, "backoff": {"initial": 2}, "callbackUrl": "https://example.com/", "dependsOn": [needed]}
    bodies = [
        *({"type": "ADD", "payload": payload} for payload in ({"a": 1, "b": 2}, '{"a": 3, "b": 4}')),
        *({"type": "echo", "payload": n, **options} for n in range(3)),
        *({"type": "echo", "payload": [n], "priority": n % 2, "runAt": "2999-01-01T00:00:00Z"} for n in range(4)),
        *({"type": "queues.login", "payload": {"user": "u", "password": "p", "region": r}} for r in ("eu", "us")),
    ]
    alone = [owner.submit(**body) for body in bodies]
    bulk = [receipt["id"] for receipt in owner.post("/api/tasks/bulk", {"tasks": bodies}).json()["tasks"]]
    columns = {field.name for field in Task._meta.fields} - {"id", "created_at", "run_at", "place"}
    rows = {row.id: [getattr(row, name) for name in columns] for row in Task.objects.all()}
    assert [rows[task] for task in bulk] == [rows[task] for task in alone]
    assert bulk == sorted(set(bulk))


def test_a_task_in_a_bulk_is_refused_as_it_would_be_alone(sqlite, owner):
    good = [{"type": "echo"}, {"type": "echo", "priority": 1}, {"type": "add", "payload": {"a": 1, "b": 2}}]
    sly = [{"type": "echo", "priority": True}, {"type": "echo", "idempotencyKey": 7}, {"type": "echo", "payload": inf}]
    for body in [*sly, *(body for body, *_ in BAD if isinstance(body, dict))]:
        alone = owner.post("/api/tasks", body).json()
        bulk = owner.post("/api/tasks/bulk", {"tasks": [*good, body]}).json()
        assert bulk["status"] == alone["status"]
        assert bulk["fields"] == {f"tasks.3.{field}": problems for field, problems in alone["fields"].items()}
    assert not Task.objects.exists()


def test_secret_arguments_are_masked_in_every_answer(sqlite, owner):
    body = {"type": "http.sign_in", "payload": {"user": "ann", "password": "hunter2"}, "idempotencyKey": "k"}
    answers = [owner.post("/api/tasks", body), owner.post("/api/tasks", body)]
    path = answers[0]["Location"]
    answers += [owner.get(path), owner.post(f"{path}/cancel"), owner.post(f"{path}/retry")]
    assert [answer.json()["payload"] for answer in answers] == [{"user": "ann", "password": "********"}] * 5
    assert "hunter2" in Task.objects.get().payload


def test_a_person_who_logged_in_gets_a_page_with_a_form_and_a_program_gets_json(sqlite, owner):
    browser = {"Accept": "text/html"}
    owner.submit(payload="<script>")
    person = Client.logged_in("acme")
    page = person.get("/api/tasks", browser).content.decode()
    assert 'name="_content"' in page and "&quot;payload&quot;: {" in page
    assert "&lt;script&gt;" in person.get(f"/api/tasks/{Task.objects.get().id}", browser).content.decode()
    assert person.post("/api/tasks", {"type": "echo"}, browser).status_code == 201
    assert person.post("/api/tasks", b"{", browser).status_code == 400
    assert len(owner.get("/api/tasks", browser).json()["results"]) == 2
