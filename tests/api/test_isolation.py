"""Walks every route of the URLconf, so that a new one is covered from its first day."""

import re

import pytest
from django.apps import apps
from django.test import Client as DjangoClient
from django.urls import URLResolver, get_resolver

from taskhub.models import Membership
from taskhub.store import db, tally, transitions
from taskhub.store.records import Failure
from tests.harness.http import Client, person

SECRET = "zebra"
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# What anyone may read. None of it depends on a tenant's data.
OPEN = re.compile(r"/(health(/live|/ready)?|login|docs.*|api/(schema|openapi).*|(static|assets)/.*)")
_PARAMETER = re.compile(r"<[^>]+>|\(\?P<[^)]*\)")


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + str(pattern.pattern).strip("^$")
        yield from routes(pattern.url_patterns, path) if isinstance(pattern, URLResolver) else [path]


@pytest.fixture
def victim(sqlite):
    """A tenant with one of everything, and the values by which paths might name those things."""
    owner = Client.of_tenant(f"{SECRET}-corp", rate="1000/h")
    submission = {"type": "echo", "payload": SECRET, "queue": f"{SECRET}-queue"}
    waiting, dead = owner.submit(**submission, idempotencyKey="shared"), owner.submit(**submission)
    db.execute(
        "UPDATE taskhub_task SET status = 'running', claim = 1, attempts = 1, started_at = 1 WHERE id = %s", [dead]
    )
    transitions.fail(dead, 1, Failure("exception", "ValueError", SECRET), None)
    db.transactional(tally.run)()
    schedule = owner.post("/api/schedules", {"name": f"{SECRET}-daily", "cron": "0 6 * * *", "task": submission})
    assert schedule.status_code == 201, schedule.content
    names = [waiting, dead, owner.tenant, owner.key[:11], f"{SECRET}-queue", f"{SECRET}-daily"]
    return owner, [*names, str(schedule.json().get("id", 1))]


def holdings(tenant):
    """Every row that belongs to the tenant."""
    found = {}
    for model in apps.get_app_config("taskhub").get_models():
        if "tenant" in [field.name for field in model._meta.fields] and model.__name__ != "Stat":
            found[model.__name__] = list(model.objects.filter(tenant=tenant).values())
    return found, list(apps.get_model("taskhub.Tenant").objects.filter(name=tenant).values())


def walk(client, names, admin=False, **options):
    paths = {_PARAMETER.sub(name, route) for route in routes() for name in names if admin or "/admin/" not in route}
    for path in sorted(paths):
        for method in METHODS:
            if path != "/logout":
                body = None if method in ("GET", "DELETE") else {"type": "echo"} if "cancel" in path else {}
                response = client.request(method, path, body, **options)
                yield f"{method} {path}", response, b"" if response.streaming else response.content


def test_the_walk_finds_the_secrets_when_it_is_their_owner_who_walks(victim):
    owner, names = victim
    before = holdings(owner.tenant)
    told = [what for what, _, text in walk(Client.logged_in(owner.tenant), names[:1]) if SECRET.encode() in text]
    assert {"GET /api/tasks", f"GET /api/tasks/{names[0]}", "GET /api/queues", "GET /api/schedules"} <= set(told)
    assert holdings(owner.tenant) != before


@pytest.mark.parametrize("who", ["nobody", "wrong key", "revoked key", "metrics key", "person of no tenant"])
def test_an_outsider_gets_nothing(victim, who, settings):
    settings.TASKHUB_BAD_KEY_RATE = settings.TASKHUB_IP_RATE = "off"
    owner, names = victim
    client = Client("th_wrong" if who == "wrong key" else None)
    if who == "revoked key":
        client = Client.of_tenant(owner.tenant)
        owner.delete(f"/api/keys/{client.key[:11]}")
    elif who == "metrics key":
        client = Client.of_role("metrics")
    elif who == "person of no tenant":
        client = Client.logged_in("former")
        Membership.objects.all().delete()
    before, allowed = holdings(owner.tenant), ("/metrics", "/api/me") if who == "metrics key" else ()
    for what, response, text in walk(client, names[:1], admin=True):
        path = what.split()[1]
        assert SECRET.encode() not in text or path == "/metrics", what
        if not OPEN.fullmatch(path) and path not in allowed:
            assert response.status_code in (302, 401, 403, 404, 405), what
            assert response.status_code != 302 or re.match("/login|/admin/", response["Location"]), what
    assert holdings(owner.tenant) == before


@pytest.mark.parametrize("login", [False, True])
@pytest.mark.parametrize("pose", [None, "header", "query"])
def test_another_tenant_gets_nothing(victim, login, pose, settings):
    settings.TASKHUB_IP_RATE = "off"
    owner, names = victim
    client = Client.logged_in("rival") if login else Client.of_tenant("rival")
    posing = {"header": {"headers": {"X-Tenant-Id": owner.tenant}}, "query": {"tenant": owner.tenant}}.get(pose, {})
    before = holdings(owner.tenant)
    for what, response, text in walk(client, names[:1] if pose else names, **posing):
        path = what.split()[1]
        assert response.status_code < 500, what
        if path.startswith("/api/") and not OPEN.fullmatch(path) and (pose or any(name in path for name in names)):
            assert response.status_code in (400, 403, 404, 405), what
        for secret in (SECRET, *names[:4]):
            assert secret.encode() not in text or secret in path, what  # an error may quote what was asked for
    assert holdings(owner.tenant) == before
    assert client.get("/api/results", ids=",".join(names[:2])).json()["results"] == []
    assert client.get("/api/summary").json()["total"] == 0
    assert client.get("/api/tasks", idempotencyKey="shared").json()["results"] == []


def test_a_login_changes_nothing_without_its_csrf_token(sqlite):
    browser = DjangoClient(enforce_csrf_checks=True)
    browser.force_login(person("ann", "acme"))
    browser.cookies["csrftoken"] = token = "t" * 32
    for label in ("application/json", "application/x-www-form-urlencoded", "text/plain"):
        assert browser.generic("POST", "/api/tasks", '{"type": "echo"}', label).status_code == 403
        with_token = browser.generic("POST", "/api/tasks", '{"type": "echo"}', label, headers={"X-CSRFToken": token})
        assert with_token.status_code == 201
