"""The Compose deployment, run natively: real nginx in front of two API replicas, three workers and a Prometheus."""

import itertools
import json
import os
import re
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from taskhub.models import ApiKey, Task
from taskhub.store import tenants
from tests.harness import databases
from tests.harness.cluster import Cluster
from tests.harness.http import Client
from tests.harness.stacks import require
from tests.ops.compose import DEPLOY, Compose, assignments
from tests.servers import MySQL, RabbitMQ, wait_for

pytestmark = [pytest.mark.servers, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def compose(stacks, tmp_path_factory):
    require(MySQL.missing())
    options = [f"--{name}={value}" for name, value in assignments(DEPLOY / "mysql/taskhub.cnf").items()]
    with MySQL(*options) as mysql:
        cluster = Cluster(tmp_path_factory.mktemp("compose"), mysql.new_database(), stacks.server(RabbitMQ).new_vhost())
        with Compose(cluster) as compose:
            compose.callback(cluster.close)
            compose.secrets["WEB_CONCURRENCY"] = "1"
            compose.up(api=2, dispatcher=1, worker=3, flower=1)
            yield compose


@pytest.fixture(autouse=True)
def deployed(compose):
    """The cluster, as a fixture of each test, so that a failure shows its logs."""
    databases.use(compose.cluster.database_url)
    return compose.cluster


@pytest.fixture
def client(compose):
    return Client(compose.secrets["OPERATOR_KEY"], url=compose.url)


def demo(compose, **env):
    command = [sys.executable, "-S", DEPLOY / "demo.py"]  # with no packages, as on a machine that only has Docker
    env = {"PATH": os.environ["PATH"], "TASKHUB_URL": compose.url, **env}
    return subprocess.run(command, cwd=compose.folder, env=env, capture_output=True, text=True, check=False)


def test_the_demo_passes_through_nginx_with_the_generated_key(compose):
    done = demo(compose)

    assert done.returncode == 0, done.stdout + done.stderr
    assert len(set(re.findall(r"worker@worker-\d", done.stdout))) == 3
    served = {json.loads(line)["upstream"] for line in (compose.folder / "access.json").read_text().splitlines()}
    assert served >= {f"{api.address}:{compose.api_port}" for api in compose.replicas["api"][:2]}


def test_the_demo_names_what_is_wrong(compose):
    done = demo(compose, TASKHUB_API_KEY=tenants.create_key())

    assert done.returncode == 1
    assert "operator" in done.stderr
    assert "Traceback" not in done.stderr


def test_prometheus_scrapes_it_and_every_query_names_metrics_that_exist(compose, client):
    limited = Client.of_tenant("limited", rate="1/d").at(compose.url)
    assert limited.post("/api/tasks/bulk", {"tasks": [{"type": "reverse", "payload": "a"}] * 2}).status_code == 429
    compose.cluster.wait(client.submit("add", payload={"a": 1, "b": 2}))
    prometheus = compose.prometheus()

    def ask(query):
        answer = requests.get(f"{prometheus}/api/v1/query", {"query": query}, timeout=30).json()
        assert answer["status"] == "success", (query, answer)
        return [float(series["value"][1]) for series in answer["data"]["result"]]

    wait_for(lambda: ask("sum(taskhub_tasks_submitted_total)") == [Task.objects.count()], "the count of tasks")
    assert ask("taskhub_workers") == [3]
    panels = json.loads((DEPLOY / "grafana/dashboards/taskhub.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    for query in queries:
        ask(query)
    rules = (DEPLOY / "prometheus/alerts.yml").read_text()
    for selector in set(re.findall(r"taskhub_\w+(?:\{[^}]*})?", "\n".join([*queries, rules]))):
        wait_for(lambda selector=selector: ask(selector), f"a series for {selector}")
    groups = requests.get(f"{prometheus}/api/v1/rules", timeout=30).json()["data"]["groups"]
    assert len(groups[0]["rules"]) == rules.count("- alert:")

    documented = set(re.findall(r"^\| `(taskhub_\w+)", (DEPLOY.parent / "docs/monitoring.md").read_text(), re.M))
    assert documented == set(re.findall(r"^# TYPE (\w+)", client.get("/metrics").text, re.M))


def test_metrics_and_flower_ask_for_a_login(compose):
    flower, login = f"http://127.0.0.1:{compose.flower_port}/", ("admin", compose.secrets["FLOWER_PASSWORD"])

    assert [requests.get(url, timeout=60).status_code for url in (f"{compose.url}/metrics", flower)] == [401, 401]
    assert requests.get(flower, auth=login, timeout=60).ok


def test_the_generated_login_opens_the_admin_through_nginx(compose):
    browser = requests.Session()
    page = browser.get(f"{compose.url}/admin/taskhub/worker/", timeout=60)
    form = {"username": "admin", "password": compose.secrets["ADMIN_PASSWORD"]}
    form["csrfmiddlewaretoken"] = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]

    page = browser.post(page.url, form, headers={"Origin": compose.url}, timeout=60)
    assert "worker@worker-3" in page.text
    assert browser.get(f"{compose.url}/static/admin/css/base.css", timeout=60).ok


def test_nginx_passes_on_each_event_of_a_stream_at_once(compose):
    tenant = Client.of_tenant("streaming").at(compose.url)
    headers = {"Authorization": f"Bearer {tenant.key}"}
    with requests.get(f"{compose.url}/api/stream", headers=headers, stream=True, timeout=60) as stream:
        lines = stream.iter_lines(chunk_size=1, decode_unicode=True)
        next(line for line in lines if line.startswith("data:"))
        task_id = tenant.submit("add", payload={"a": 1, "b": 2})

        assert any(task_id in line and "succeeded" in line for line in lines)


def test_a_file_that_a_worker_stored_is_served_by_the_api(compose, client):
    task_id = client.submit("file_write", payload={"filename": "note.txt", "content": "shared"})
    compose.cluster.wait(task_id)

    assert client.get(f"/api/tasks/{task_id}/files/note.txt").text == "shared"


def test_nginx_refuses_a_huge_request_in_the_shape_of_the_api(client):
    refusal = client.post("/api/tasks", b" " * (16 * 2**20 + 1))

    assert (refusal.status_code, refusal.json()["code"]) == (413, "too_large")
    assert client.post("/api/tasks", b" " * 16 * 2**20).status_code == 400


def test_every_process_logs_json_and_a_tasks_lines_name_it(compose, client):
    task = compose.cluster.wait(client.submit("demo", payload={"seconds": 0, "shouldFail": True}, maxRetries=0))

    logs = [container.log for name in ("api", "dispatcher", "worker") for container in compose.replicas[name]]
    lines = [line for log in logs for line in log.read_text().splitlines()]
    assert [line for line in lines if not line.startswith('{"time"')] == []
    mine = [record for record in map(json.loads, lines) if record.get("task") == task.id]
    assert {"message": "Working for 0 s.", "attempt": 1, "worker": task.worker}.items() <= mine[0].items()


# The last two tests change the deployment for good.


def test_starting_again_replaces_a_changed_key_and_revives_no_revoked_one(compose, monkeypatch):
    tenants.create_key(role="metrics", label="made by hand")
    revoked = f"th_{'0' * 48}"
    tenants.create_key(role="operator", key=revoked)
    tenants.revoke_key(ApiKey.objects.get(digest=tenants.key_digest(revoked)))
    old, new = compose.secrets["METRICS_KEY"], f"th_{'1' * 48}"
    compose.secrets["METRICS_KEY"] = new
    monkeypatch.setitem(compose.secrets, "OPERATOR_KEY", revoked)

    compose.migrate()

    assert [bool(tenants.find_key(key)) for key in (old, new, revoked)] == [False, True, False]
    assert ApiKey.objects.get(label="made by hand").expires_at is None


def test_killing_an_api_replica_loses_no_accepted_task_and_nginx_finds_a_new_one(compose):
    tenant = Client.of_tenant("steady").at(compose.url)
    first, second = compose.replicas["api"]
    accepted, stop = {}, threading.Event()

    def keep_submitting():
        for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            key, body = uuid.uuid4().hex, {"type": "add", "payload": {"a": n, "b": 1}}
            while (answer := tenant.post("/api/tasks", body, {"Idempotency-Key": key})).status_code in (429, 503):
                assert answer.json()["retryAfterSeconds"]
            accepted[answer.json()["id"]] = n + 1

    with ThreadPoolExecutor(8) as pool:
        submitters = [pool.submit(keep_submitting) for _ in range(8)]
        try:
            wait_for(lambda: len(accepted) > 100, "submits before the kill")
            first.kill()  # the name server goes on listing it, as Docker's may for a moment
            before = len(accepted)
            wait_for(lambda: len(accepted) > before + 100, "submits after the kill")
        finally:
            stop.set()
        for submitter in submitters:
            submitter.result()

    rows = Task.objects.filter(tenant="steady")
    wait_for(lambda: not rows.exclude(status="succeeded").exists(), "every task to succeed", 120)
    assert {task.id: json.loads(task.result) for task in rows} == accepted

    second.stop()
    assert tenant.get("/api/summary").json()["code"] == "unavailable"
    compose.start("api")
    wait_for(lambda: tenant.get("/api/summary").ok, "nginx to find the new replica")
