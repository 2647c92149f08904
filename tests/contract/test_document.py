import json
import shutil
import subprocess
import sys

import schemathesis
import yaml
from playwright.sync_api import expect, sync_playwright

from tests.harness.cluster import ROOT
from tests.harness.stacks import require

DOCUMENT = ROOT / "api/openapi.yaml"

HOST = """
import django
from django.conf import settings

settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "taskhub"],
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["testserver"],
    SECRET_KEY="test",
    SPECTACULAR_SETTINGS={"TITLE": "The host's own", "CAMELIZE_NAMES": True, "COMPONENT_SPLIT_REQUEST": True},
)
django.setup()
from django.test import Client
from django.urls import include, path

urlpatterns = [path("jobs/", include("taskhub.urls"))]
assert b'"/jobs/docs/start.js"' in Client().get("/jobs/docs/").content
print(Client().get("/jobs/docs/openapi.json").text)
"""


def test_the_committed_document_is_what_the_code_generates(sqlite, tmp_path):
    command = [sys.executable, ROOT / "manage.py", "openapi", tmp_path / "openapi.yaml"]
    run = subprocess.run(command, env=sqlite.env, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")  # a warning is a view that could not be described
    same = (tmp_path / "openapi.yaml").read_text() == DOCUMENT.read_text()
    assert same, "api/openapi.yaml is out of date. Run `python manage.py openapi`."


def test_the_document_is_valid_openapi():
    schemathesis.openapi.from_path(DOCUMENT).validate()


def test_a_host_serves_the_same_document_under_its_prefix(sqlite):
    run = subprocess.run([sys.executable, "-c", HOST], env=sqlite.env, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    same = json.loads(run.stdout) == {**yaml.safe_load(DOCUMENT.read_text()), "servers": [{"url": "/jobs"}]}
    assert same


def test_a_person_submits_a_task_from_the_docs_with_nothing_loaded_from_elsewhere(sqlite, owner):
    require(not shutil.which("chromium") and "chromium is missing: apt-get install chromium")
    url, requested, problems = sqlite.api().url, [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(90_000)
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(f"{url}/docs#/tasks/submitTask")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill(owner.key)
        page.get_by_label("Apply credentials").click()
        page.locator(".modal-ux .close-modal").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("201", timeout=90_000)
    assert [task["type"] for task in owner.get("/api/tasks").json()["results"]] == ["add"]
    assert [address for address in requested if not address.startswith((f"{url}/", "data:"))] == problems == []
