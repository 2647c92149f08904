"""Over real HTTP, with a dispatcher and workers, on both stacks."""

import json
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from django.conf import global_settings
from django.test import override_settings

from taskhub.api.throttles import usage
from taskhub.models import Task
from tests.harness.http import Client, person
from tests.servers import wait_for


@pytest.fixture(scope="module")
def service(running_system):
    running_system.activate()
    api = running_system.api(
        WEB_CONCURRENCY="4",
        TASKHUB_WEB_THREADS="3",
        TASKHUB_IP_RATE="1000000/m",
        TASKHUB_MAX_REQUEST_BYTES=str(2**21),
        TASKHUB_TRUSTED_PROXIES="127.0.0.0/8",
        TASKHUB_CORS_ORIGINS="https://app.example",
    )
    wait_for(lambda: api.log.read_text().count("ASGI server listening") == 4, "four processes")
    return api


@pytest.fixture
def owner(system, service):
    return Client.of_tenant("acme").at(service.url)


def together(clients, times, call):
    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(call, range(times)))


def result(owner, task):
    response = owner.get(f"/api/tasks/{task}/result", wait=60)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_task_runs_and_health_tells_of_every_part(owner):
    task = owner.submit("add", payload={"a": 1, "b": 2})
    assert result(owner, task) == {"status": "succeeded", "result": 3, "error": None}
    health = Client(url=owner.url).get("/health").json()
    assert (health["status"], health["workers"]["slots"]) == ("ok", 4)
    assert [worker["slots"] for worker in owner.get("/api/workers").json()["results"]] == [4]
    assert owner.get("/api/queues/default").json()["workers"] == 1


def test_a_dead_task_shows_each_attempt_and_can_be_retried(owner):
    task = owner.submit("demo", payload={"shouldFail": True, "seconds": 0}, maxRetries=1, backoff={"initial": 0})
    assert result(owner, task)["error"]["type"] == "RuntimeError"
    attempts = owner.get(f"/api/tasks/{task}/attempts").json()["results"]
    assert [(each["number"], each["outcome"]) for each in attempts] == [(1, "failed"), (2, "failed")]
    assert all("raise RuntimeError" in each["traceback"] and "Working for" in each["log"] for each in attempts)
    owner.post(f"/api/tasks/{task}/retry")
    assert result(owner, task)["status"] == "dead"
    assert owner.get(f"/api/tasks/{task}").json()["attempts"] == 4


def test_of_200_simultaneous_submits_over_four_processes_exactly_50_are_accepted(owner):
    # Each tenant's hour begins at a time that follows from its name. This one's does not end during the test.
    name = next(name for name in map("limited-{}".format, count()) if usage(name, "50/h")[1] > time.time() + 1800)
    limited = Client.of_tenant(name, rate="50/h").at(owner.url)
    answers = together(20, 200, lambda _: limited.post("/api/tasks", {"type": "echo"}))
    assert Counter(answer.status_code for answer in answers) == {201: 50, 429: 150}
    assert all("Retry-After" in answer.headers for answer in answers if answer.status_code == 429)
    assert Task.objects.filter(tenant=name).count() == 50


def test_a_revocation_holds_in_every_process_once_it_is_answered(owner):
    for _ in range(3):
        busy = Client.of_tenant("acme").at(owner.url)
        assert set(together(8, 16, lambda _, busy=busy: busy.get("/api/me").status_code)) == {200}
        owner.delete(f"/api/keys/{busy.key[:11]}")
        assert set(together(8, 8, lambda _, busy=busy: busy.get("/api/me").status_code)) == {401}


def test_simultaneous_submits_fill_a_backlog_exactly(owner):
    limited = Client.of_tenant("narrow", backlog=7).at(owner.url)
    answers = together(20, 40, lambda _: limited.post("/api/tasks", {"type": "echo", "delay": 9999}))
    assert Counter(answer.status_code for answer in answers) == {201: 7, 429: 33}


def test_thirty_simultaneous_submits_with_one_key_make_one_task(system, owner):
    answers = together(30, 30, lambda _: owner.post("/api/tasks", {"type": "mark"}, {"Idempotency-Key": "race"}))
    assert Counter(answer.status_code for answer in answers) == {201: 1, 200: 29}
    (task,) = {answer.json()["id"] for answer in answers}
    assert result(owner, task)["status"] == "succeeded" and len(system.ledger("start", task)) == 1
    assert owner.post("/api/tasks", {"type": "mark", "payload": 1, "idempotencyKey": "race"}).status_code == 409


def test_no_task_is_delivered_before_it_is_stored(system, owner):
    tasks = together(10, 500, lambda n: owner.submit(payload=n))
    wait_for(lambda: Task.objects.filter(id__in=tasks, status="succeeded", attempts=1).count() == 500, "all 500", 120)
    assert all(system.story(task) == ["submitted", "started", "succeeded"] for task in tasks)


def test_any_valid_text_comes_back_unchanged(owner):
    text = "naïve 😀 漢字 \u2028 \"'\\ %s"
    echoed, failed = owner.submit(payload=f"{text}\0"), owner.submit("fail", payload=text, maxRetries=0)
    assert (
        result(owner, echoed)["result"] == owner.get(f"/api/tasks/{echoed}").json()["payload"]["value"] == f"{text}\0"
    )
    assert result(owner, failed)["error"]["message"] == text
    assert owner.get(f"/api/tasks/{failed}/events").json()["results"][-1]["detail"]["message"] == text


def test_a_result_of_nan_is_a_clear_failure_and_the_list_stays_json(owner):
    assert "NaN" in result(owner, owner.submit("http.not_a_number"))["error"]["message"]
    assert json.loads(owner.get("/api/tasks").text, parse_constant=pytest.fail)["results"]


def test_lists_of_200_huge_tasks_are_small(owner, operator):
    huge, staff = Client.of_tenant("huge").at(owner.url), Client.logged_in()
    tasks = together(2, 200, lambda _: huge.submit(payload="x" * 1_000_000))
    wait_for(lambda: huge.get("/api/summary").json()["counts"]["succeeded"] == 200, "all 200", 120)
    assert len(result(huge, tasks[-1])["result"]) == 1_000_000
    filters = [{"status": "succeeded"}, {"type": "echo"}, {"queue": "default"}]
    for caller in (huge, operator.at(owner.url)):
        for query in [{}, *filters, filters[0] | filters[1] | filters[2]]:
            page = caller.get("/api/tasks", limit=200, **query)
            assert len(page.json()["results"]) == 200 and len(page.content) < 200_000
    for path in ("/tasks", "/api/charts", "/api/queues", "/api/task-types", "/admin/taskhub/task/"):
        page = staff.get(path, tenant="huge")
        assert page.status_code == 200 and len(page.content) < 200_000, path


def test_long_polls_hold_no_thread(system, service, owner):
    task = owner.submit("mark", payload={"until": "polls"})
    system.wait(task, "running")
    assert owner.get(f"/api/tasks/{task}/result", wait=0.2).status_code == 202
    assert owner.delete(f"/api/tasks/{task}").status_code == 409
    address = urlsplit(owner.url)
    polls = [socket.create_connection((address.hostname, address.port), timeout=90) for _ in range(100)]
    request = f"GET /api/tasks/{task}/result?wait=60 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {owner.key}"
    for poll in polls:
        poll.sendall(f"{request}\r\n\r\n".encode())
    assert {result(owner, owner.submit())["status"] for _ in range(8)} == {"succeeded"}  # with 12 threads in all
    assert all(process.num_threads() <= 5 for process in psutil.Process(service.pid).children())
    system.open_gate("polls")
    for poll in polls:
        with poll:
            assert poll.recv(4096).startswith(b"HTTP/1.1 200")


def test_a_connection_is_reused_after_a_long_poll(owner):
    task = owner.submit(delay=9999)
    with closing(HTTPConnection(urlsplit(owner.url).netloc, timeout=60)) as connection:
        connection.connect()
        connection.auto_open = False
        for _ in range(3):
            connection.request(
                "GET", f"/api/tasks/{task}/result?wait=0.1", headers={"Authorization": f"Bearer {owner.key}"}
            )
            assert json.load(connection.getresponse())["status"] == "scheduled"


def test_chunked_bodies_are_read_and_every_refusal_has_the_one_shape(owner):
    def post(body):
        return requests.post(f"{owner.url}/api/tasks", body, headers={"Authorization": f"Bearer {owner.key}"})

    assert post(iter([b'{"type":', b'"echo"}'])).status_code == 201
    refusals = [
        (413, post(b" " * (2**21 + 1))),
        (413, post(iter([b" " * 2**20] * 3))),
        (404, owner.get("/api/nothing")),
        (404, Client(url=owner.url).get("/api/nothing")),
        (405, owner.request("PUT", "/api/tasks")),
        (401, Client(url=owner.url).get("/api/tasks")),
        (400, owner.get("/api/tasks", {"Host": "other.example"})),
        (403, Client(url=owner.url).post("/login")),
    ]
    for status, response in refusals:
        assert response.status_code == response.json()["status"] == status
        assert {"timestamp", "code", "error", "message"} <= set(response.json())
    assert owner.get("/health/ready", {"Host": "10.1.2.3"}).status_code == 200


def test_only_listed_origins_may_call_and_never_with_cookies(owner):
    def preflight(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return requests.options(f"{owner.url}/api/tasks", headers=headers).headers

    assert "idempotency-key" in preflight("https://app.example")["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Origin" not in preflight("https://other.example")
    headers = owner.get("/api/summary", {"Origin": "https://app.example"}).headers
    assert headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert "Access-Control-Allow-Credentials" not in headers and headers["X-Content-Type-Options"] == "nosniff"


def test_behind_a_proxy_that_ends_tls_a_person_logs_in_and_the_cookies_are_secure(owner):
    with override_settings(PASSWORD_HASHERS=global_settings.PASSWORD_HASHERS):  # those that the service knows
        person("ann", "acme")
    token = "t" * 32
    form = {"username": "ann", "password": "correct horse", "csrfmiddlewaretoken": token}

    def log_in(origin):
        headers = {"Host": "localhost", "X-Forwarded-Proto": "https", "Origin": origin, "Cookie": f"csrftoken={token}"}
        return requests.post(f"{owner.url}/login", form, headers=headers, allow_redirects=False)

    assert log_in("https://other.example").status_code == 403
    cookies = log_in("https://localhost").raw.headers.getlist("Set-Cookie")
    assert len(cookies) == 2 and all("; Secure" in cookie for cookie in cookies)


def test_a_second_service_on_the_same_port_is_refused(system, service):
    second = system.start("serve", "--bind", service.url.removeprefix("http://"), WEB_CONCURRENCY="2")
    wait_for(lambda: not second.running, "it to give up")
    assert "Cannot listen at" in second.tail() and "Traceback" not in second.tail()
