import json
import subprocess
import sys

import schemathesis
import yaml

from tests.harness.cluster import ROOT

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
