"""Which logins are operators."""

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User

from taskhub.models import ApiKey, Membership


@pytest.fixture
def in_host(sqlite, monkeypatch):
    monkeypatch.delitem(apps.app_configs, "taskhub_standalone")


@pytest.fixture
def ann(sqlite, client):
    user = User.objects.create_user("ann", is_staff=True)
    client.force_login(user)
    return user


def role(client):
    return client.get("/api/me").json()["role"]


def test_in_the_standalone_service_staff_are_operators(client, ann):
    assert role(client) == "operator"


def test_a_hosts_staff_are_refused_and_told_the_permission(client, ann, in_host):
    for response in (client.get("/api/tasks"), client.get("/"), client.post("/api/keys", {"role": "operator"})):
        assert response.status_code == 403 and b"taskhub.operate" in response.content
    assert client.get("/health").json()["dead"] is None


def test_a_hosts_operator_is_staff_with_the_permission(client, ann, in_host):
    Membership.objects.create(user=ann, tenant_id="default")
    assert role(client) == "tenant"
    ann.user_permissions.add(Permission.objects.get(content_type__app_label="taskhub", codename="operate"))
    assert role(client) == "operator"
    User.objects.update(is_staff=False)
    assert role(client) == "tenant"


def test_a_hosts_superuser_is_an_operator(client, ann, in_host):
    User.objects.update(is_superuser=True)
    assert role(client) == "operator"


def test_a_hosts_staff_cannot_make_a_key_in_admin_without_being_operators(client, ann, in_host):
    def add_key():
        return client.post("/admin/taskhub/apikey/add/", {"role": "operator"}).status_code, ApiKey.objects.count()

    ann.user_permissions.add(Permission.objects.get(codename="add_apikey"))
    assert add_key() == (403, 0)
    ann.user_permissions.add(Permission.objects.get(codename="operate"))
    assert add_key() == (200, 1)
