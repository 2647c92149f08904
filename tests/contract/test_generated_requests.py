"""schemathesis against the committed document.

Only the API runs. With no worker and no dispatcher, no generated URL, address or message leaves the database.
"""

import os
import subprocess
import sys
from io import BytesIO

import pytest
import yaml

from taskhub.models import ApiKey, Task
from taskhub.models.messages import KeptMessage
from taskhub.store import feed, files, tenants, transitions
from taskhub.store.records import Failure
from tests.harness.cluster import ROOT

DOCUMENT = ROOT / "api/openapi.yaml"
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "4")
SEED = os.environ.get("SCHEMATHESIS_SEED", "1")

CONFIG = """
# Random text is never a type, a cron expression or a rate, so it alone would get little but refusals.
[dictionaries]
types.values = ["echo", "demo", "report"]
crons.values = ["* * * * *", "30 2 29 2 *"]
zones.values = ["UTC", "America/New_York"]
rates.values = ["10/m", "5/s"]

[parameters]
"query.wait" = 0
"header.X-Tenant-Id" = "acme"
"body.type" = {{ dictionary = "types", probability = 0.8 }}
"body.tasks[*].type" = {{ dictionary = "types", probability = 0.9 }}
"body.cron" = {{ dictionary = "crons", probability = 0.8 }}
"body.timezone" = {{ dictionary = "zones", probability = 0.8 }}
"body.startRate" = {{ dictionary = "rates", probability = 0.8 }}

[[operations]]
include-path = "/api/stream"  # it never ends
enabled = false

[[operations]]
include-path-regex = "^/api/keys/"  # any key but the one in use
parameters = {{ "path.prefix" = "{spare}" }}

[[operations]]
include-path-regex = "^/api/tasks/.id./(files|attempts)|^/api/dlq/.id./"
parameters = {{ "path.id" = "{dead}", "path.name" = "a.txt" }}

[[operations]]
include-path-regex = "^/api/dlq/jobs/"
parameters = {{ "path.id" = "{job}" }}

[[operations]]
include-path-regex = "^/api/messages/kept/.id."
parameters = {{ "path.id" = {kept} }}

[[operations]]
include-path-regex = "^/api/(messages/kept|dlq)/(purge|retry|replay)"  # so that the rows above stay
parameters = {{ "header.X-Tenant-Id" = "default" }}
"""
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance"
)


def fill(client):
    """What only workers and the dispatcher would make, so that those answers are checked too."""
    dead = client.submit("add", payload={"a": 1, "b": 2})
    Task.objects.filter(id=dead).update(status="running", claim=1, attempts=1, started_at=Task.objects.get().run_at)
    files.save(client.tenant, dead, 1, "a.txt", BytesIO(b"a"), "text/plain")
    transitions.fail(dead, 1, Failure.of(ValueError("Boom")), None)
    feed.add(client.tenant, dead, {"title": "", "message": "Hello", "data": None})
    kept = KeptMessage.objects.create(tenant=client.tenant, reason="unroutable", body=b"{}", size=2)
    spare = ApiKey.objects.get(digest=tenants.key_digest(tenants.create_key(client.tenant))).prefix
    client.post("/api/schedules", {"name": "daily", "cron": "0 0 * * *", "task": {"type": "echo"}})
    job = client.post("/api/dlq/replay", {"type": "echo"}).json()["job"]["id"]
    return {"job": job, "dead": dead, "kept": kept.id, "spare": spare}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("database", [os.environ.get("SCHEMATHESIS_STACK", "mysql")], indirect=True)
def test_generated_requests_get_no_server_error_and_only_documented_answers(database, owner, operator, settings):
    settings.TASKHUB_HOME = database.folder / "home"
    (database.folder / "schemathesis.toml").write_text(CONFIG.format_map(fill(owner)))
    api = database.api(TASKHUB_IP_RATE="off", TASKHUB_BAD_KEY_RATE="off")
    command = [sys.executable, "-m", "schemathesis.cli", "run", DOCUMENT, "--url", api.url, "--checks", CHECKS]
    command += ["--seed", SEED, "--max-examples", EXAMPLES, "--phases", "examples,coverage,fuzzing"]
    command += ["--header", f"Authorization: Bearer {operator.key}"]
    command += ["--max-redirects", "0", "--request-timeout", "90", "--suppress-health-check", "all", "--no-color"]
    run = subprocess.run(command, cwd=database.folder, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    operations = sum(map(len, yaml.safe_load(DOCUMENT.read_text())["paths"].values()))
    assert f"Tested: {operations - 1}\n" in run.stdout
    assert operator.get("/api/me").status_code == 200  # or most of the answers were 401
    assert " ERROR " not in api.tail(100_000)
