import re

import pytest

from taskhub.dashboard import assets
from taskhub.models import Membership
from tests.harness.http import Client


@pytest.mark.parametrize("path", ["/", "/tasks", "/tasks/1", "/dead/", "/schedules", "/limits", "/submit"])
def test_every_page_needs_a_login_and_runs_only_its_own_scripts(sqlite, stranger, path):
    assert stranger.get(path)["Location"] == f"/login?next={path}"
    policy = Client.logged_in("acme").get(path)["Content-Security-Policy"]
    assert re.match(r"default-src 'self'; script-src 'self' 'sha256-[^']+';", policy)


def test_a_login_with_no_tenant_is_told_so_and_an_unknown_tenant_is_named(sqlite):
    member = Client.logged_in("acme")
    Membership.objects.all().delete()
    refused = member.get("/")
    assert refused.status_code == 403 and "belongs to no tenant" in refused.text
    unknown = Client.logged_in().get("/", tenant="<b>")
    assert unknown.status_code == 404 and "&lt;b&gt;" in unknown.text


def test_files_are_kept_only_under_their_own_version_and_nothing_else_is_served(sqlite, stranger):
    script = stranger.get(f"{assets.root()}js/main.js")
    assert (script["Content-Type"], "immutable" in script["Cache-Control"]) == ("text/javascript", True)
    assert stranger.get("/assets/older/js/main.js")["Cache-Control"] == "no-store"
    assert stranger.get(f"{assets.root()}../views.py").status_code == 404
