"""The statements that the busiest paths cost, which must not grow with what they carry."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskhub.store import db, tally
from tests.harness.http import Client


@pytest.fixture(autouse=True)
def uncounted(settings):
    settings.TASKHUB_IP_RATE = "off"  # a counter is written only now and then


def statements(call):
    with CaptureQueriesContext(connection) as captured:
        assert call().status_code in (200, 201, 202)
    verbs = [query["sql"].split(" times: ")[-1].split()[0] for query in captured]
    return [verb for verb in verbs if verb not in ("PRAGMA", "BEGIN", "COMMIT")]


def test_a_plain_submit_reads_its_key_and_inserts_one_row(sqlite, owner, settings):
    settings.TASKHUB_IP_RATE = "100000000/m"
    for _ in range(20):
        owner.submit()
    costs = []
    for _ in range(20):
        with CaptureQueriesContext(connection) as queries:
            owner.submit()
            costs.append([query["sql"].split()[0] for query in queries])
    assert min(costs, key=len) == ["SELECT", "INSERT"]


def test_a_bulk_reads_its_key_and_inserts_once(sqlite, owner):
    root = owner.submit()

    def bulk(size, **options):
        tasks = [{"type": "echo", "payload": n, **options} for n in range(size)]
        return statements(lambda: owner.post("/api/tasks/bulk", {"tasks": tasks}))

    bulk(1)
    assert bulk(1000) == ["SELECT", "INSERT"]
    assert bulk(400, idempotencyKey="k", payload=1) == ["SELECT", "INSERT", "SELECT", "INSERT"]
    assert bulk(100, dependsOn=[root]) == bulk(2, dependsOn=[root])


READS = {
    "/api/tasks": 7,
    "/api/tasks/{id}": 6,
    "/api/tasks/{id}/result": 2,
    "/api/results?ids={id}": 2,
    "/api/summary": 3,
    "/api/queues": 5,
    "/api/task-types": 4,
    "/api/charts": 2,
}


def test_a_read_costs_a_few_statements_however_many_tasks_and_tenants_there_are(sqlite, owner, operator):
    task = owner.submit()

    def costs(caller):
        return {path: len(statements(lambda path=path: caller.get(path.format(id=task)))) for path in READS}

    assert costs(owner) == costs(operator) == READS
    for caller in (owner, *map(Client.of_tenant, "abc")):
        caller.post("/api/tasks/bulk", {"tasks": [{"type": "echo", "priority": n % 11} for n in range(60)]})
    db.transactional(tally.run)()
    assert costs(owner) == costs(operator) == READS
