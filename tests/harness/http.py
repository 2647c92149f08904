"""Callers of the HTTP API, and the standing cast as fixtures: owner, outsider, operator and stranger.

    def test_a_task_is_private(sqlite, owner, outsider):
        task = owner.post("/api/tasks", {"type": "echo"}).json()
        assert outsider.get(f"/api/tasks/{task['id']}").status_code == 404

The cast calls Django in this process, on the active database, so name that fixture first. `owner.at(cluster.api().url)`
is the same caller over real HTTP.
"""

import json

import pytest
import requests
from django.contrib.auth import get_user_model
from django.test import Client as DjangoClient

from taskhub.api import handover, throttles
from taskhub.models import Membership, Tenant
from taskhub.store import tenants


class Client:
    def __init__(self, key=None, tenant=None, url=None):
        self.key, self.tenant, self.url = key, tenant, url
        self.django = DjangoClient()
        # This process's pool and counters may remember an earlier test's database.
        handover.pool.cache_clear()
        throttles._share.cache_clear()

    @classmethod
    def of_tenant(cls, name, **limits):
        Tenant.objects.update_or_create(name=name, defaults=limits)
        return cls(tenants.create_key(name), name)

    @classmethod
    def of_role(cls, role):
        return cls(tenants.create_key(role=role))

    @classmethod
    def logged_in(cls, tenant=None):
        """A member of `tenant`, or else staff."""
        user = person(f"person-of-{tenant}", tenant)
        client = cls(tenant=tenant)
        client.django.force_login(user)
        return client

    def at(self, url):
        return Client(self.key, self.tenant, url)

    def request(self, method, path, body=None, headers=None, **query):
        """`body` is sent as JSON, or as it is if it is bytes."""
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        headers = {**({"Authorization": f"Bearer {self.key}"} if self.key else {}), **(headers or {})}
        if self.url:
            headers = {"Content-Type": "application/json", **headers}
            return requests.request(method, self.url + path, data=data, headers=headers, params=query, timeout=90)
        return self.django.generic(method, path, data, "application/json", headers=headers, query_params=query)

    def get(self, path, headers=None, **query):
        return self.request("GET", path, None, headers, **query)

    def post(self, path, body=None, headers=None, **query):
        return self.request("POST", path, body, headers, **query)

    def patch(self, path, body=None, headers=None, **query):
        return self.request("PATCH", path, body, headers, **query)

    def delete(self, path, headers=None, **query):
        return self.request("DELETE", path, None, headers, **query)

    def submit(self, type="echo", **submission):
        """Submit a task, and return its id."""
        response = self.post("/api/tasks", {"type": type, **submission})
        assert response.status_code == 201, response.content
        return response.json()["id"]


def person(name, tenant=None, password="correct horse"):
    """A member of `tenant`, or else staff."""
    user = get_user_model().objects.filter(username=name).first()
    if user is None:
        user = get_user_model().objects.create_user(name, None, password, is_staff=not tenant, is_superuser=not tenant)
        if tenant:
            Membership.objects.create(user=user, tenant=Tenant.objects.get_or_create(name=tenant)[0])
    return user


@pytest.fixture
def owner():
    return Client.of_tenant("acme")


@pytest.fixture
def outsider():
    return Client.of_tenant("rival")


@pytest.fixture
def operator():
    return Client.of_role("operator")


@pytest.fixture
def stranger():
    return Client()
