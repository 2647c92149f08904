"""Tenants and their keys."""

from datetime import timedelta

import pytest

from taskhub.models import ApiKey
from taskhub.store import tenants
from tests.harness.http import Client

pytestmark = pytest.mark.usefixtures("refused")


def statuses(*clients):
    return [client.post("/api/tasks", {"type": "echo"}).status_code for client in clients]


def test_an_operator_makes_a_tenant_and_its_key(database, operator, owner):
    assert owner.post("/api/tenants", {"name": "new"}).status_code == 403
    assert operator.post("/api/tenants", {"name": "New", "rate": "1/m"}).json()["name"] == "new"
    assert "already" in operator.post("/api/tenants", {"name": "new"}).json()["message"]
    assert "name" in operator.post("/api/tenants", {"name": "a b"}).json()["fields"]
    newcomer = Client(operator.post("/api/keys", {"tenant": "new"}).json()["key"])
    assert statuses(newcomer, newcomer) == [201, 429]
    first = operator.get("/api/tenants", limit=2).json()
    pages = first["results"] + operator.get("/api/tenants", cursor=first["next"]).json()["results"]
    assert [tenant["name"] for tenant in pages] == ["acme", "default", "new"]


def test_a_key_is_rotated_with_a_grace_period_and_revoked_at_once(database, owner, time_machine):
    prefix = owner.key[:11]
    successor = Client(owner.post(f"/api/keys/{prefix}/rotate", {"graceSeconds": 60}).json()["key"])
    assert owner.post(f"/api/keys/{prefix}/rotate").status_code == 409
    assert statuses(owner, successor) == [201, 201]
    time_machine.shift(timedelta(seconds=61))
    assert statuses(owner, successor) == [401, 201]
    listed = successor.get("/api/keys")
    assert [key["active"] for key in listed.json()["results"]] == [True, False]
    assert successor.key.encode() not in listed.content
    assert successor.delete(f"/api/keys/{successor.key[:11]}").json()["active"] is False
    assert statuses(successor) == [401]


def test_no_tenant_gains_a_key_beyond_its_own(sqlite, owner, outsider):
    sibling, member = tenants.create_key("acme"), Client.logged_in("acme")
    assert owner.post("/api/keys").status_code == owner.post(f"/api/keys/{sibling[:11]}/rotate").status_code == 403
    for wish in ({"role": "operator"}, {"role": "metrics"}, {"tenant": "rival"}):
        assert member.post("/api/keys", wish).status_code == 403
    assert member.post("/api/keys").json()["tenant"] == "acme"
    ApiKey.objects.filter(prefix=sibling[:11]).update(tenant=None)
    assert Client(sibling).get("/api/tasks").status_code == 401
