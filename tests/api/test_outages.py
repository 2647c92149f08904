"""The service while its database or broker is away, and while it stops."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from django.db import transaction

from taskhub.models import Task
from tests.harness.http import Client
from tests.servers import Proxy, wait_for


@pytest.fixture
def mysql(stacks):
    with stacks.cluster("mysql", with_broker=False) as cluster:
        yield cluster


def through(url):
    """A proxy to the server at `url`, and the URL that leads through it."""
    port = urlsplit(url).port
    proxy = Proxy(port)
    return proxy, url.replace(f":{port}", f":{proxy.port}")


def test_without_the_database_every_answer_is_a_503_until_it_returns(mysql, owner):
    proxy, url = through(mysql.database_url)
    with proxy:
        owner = owner.at(mysql.api(TASKHUB_DATABASE_URL=url, WEB_CONCURRENCY="1").url)
        task = owner.submit()
        proxy.cut()
        for answer in (
            owner.post("/api/tasks", {"type": "echo"}),
            owner.get(f"/api/tasks/{task}"),
            owner.get("/health"),
            owner.get("/health/ready"),
            Client(url=owner.url).get("/admin/", {"Cookie": f"taskhub_session={'s' * 32}"}),
        ):
            assert (answer.status_code, answer.json()["code"]) == (503, "unavailable")
            assert answer.headers["Retry-After"] == str(answer.json()["retryAfterSeconds"])
            assert str(proxy.port) not in answer.json()["message"]
        assert owner.get("/health/live").status_code == 200
        proxy.restore()
        wait_for(lambda: all(owner.get("/api/summary").ok for _ in range(20)), "the service to recover")
        owner.submit()
    assert Task.objects.count() == 2


def test_without_the_broker_submits_are_answered_and_run_when_it_returns(rabbitmq, owner):
    proxy, url = through(rabbitmq.broker_url)
    with proxy:
        rabbitmq.env["TASKHUB_BROKER_URL"] = url
        owner = owner.at(rabbitmq.api(WEB_CONCURRENCY="1").url)
        rabbitmq.run()
        proxy.cut()
        tasks = [owner.submit("mark") for _ in range(20)]

        def reasons():
            return [task["waitingOn"]["reason"] for task in owner.get("/api/tasks").json()["results"]]

        wait_for(lambda: reasons() == ["broker"] * 20, "the list to blame the broker")
        assert (owner.get("/health").json()["broker"], owner.get("/health/ready").status_code) == ("down", 200)
        proxy.restore()
        rabbitmq.drain()
    assert sorted(entry.task for entry in rabbitmq.ledger("start")) == sorted(tasks)


def test_with_slow_commits_no_task_is_delivered_before_it_is_stored(rabbitmq, owner):
    proxy, url = through(rabbitmq.database_url)
    with proxy, ThreadPoolExecutor(10) as clients:
        owner = owner.at(rabbitmq.api(TASKHUB_DATABASE_URL=url, WEB_CONCURRENCY="1").url)
        rabbitmq.run()
        proxy.delay = 0.01
        tasks = list(clients.map(lambda n: owner.submit(idempotencyKey=str(n)), range(60)))
        rabbitmq.drain()
    assert all(rabbitmq.story(task) == ["submitted", "started", "succeeded"] for task in tasks)


def test_while_a_writer_holds_the_embedded_database_reads_go_on_and_submits_are_answered(sqlite, owner):
    owner = owner.at(sqlite.api(WEB_CONCURRENCY="1", TASKHUB_WEB_THREADS="1", TASKHUB_REQUEST_SECONDS="2").url)
    wait_for(lambda: owner.get("/api/tasks").ok, "the service to be warm")
    with transaction.atomic():
        wait_for(lambda: owner.get("/api/tasks").ok, "a read", timeout=20)
        assert [owner.post("/api/tasks", {"type": name}).status_code for name in ("echo", "mark")] == [503, 503]
        assert owner.get("/health/live").ok
    wait_for(lambda: owner.get("/api/tasks").ok, "the service to recover")
    assert not Task.objects.filter(type="mark").exists()  # it never got a thread


def test_sigterm_finishes_requests_answers_long_polls_and_ends_streams(sqlite, owner):
    api = sqlite.api(WEB_CONCURRENCY="1", TASKHUB_LOG_FORMAT="json")
    task = owner.at(api.url).submit()
    body = b'{"type": "echo"}'

    def begin(line, more=""):
        connection = socket.create_connection(("127.0.0.1", urlsplit(api.url).port), timeout=20)
        head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {owner.key}\r\n{more}\r\n"
        connection.sendall(head.encode())
        return connection

    with (
        closing(begin(f"GET /api/tasks/{task}/result?wait=60")) as poll,
        closing(begin("POST /api/tasks", f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n")) as upload,
        closing(begin("GET /api/stream")) as stream,
        closing(begin("GET /health/live")) as idle,
    ):
        assert b"100 Continue" in upload.recv(4096)
        assert b"200 OK" in stream.recv(4096) and b"200 OK" in idle.recv(4096)
        os.kill(api.pid, signal.SIGTERM)
        assert b"202 Accepted" in poll.recv(4096)
        upload.sendall(body)
        assert b"201 Created" in upload.recv(4096)
        assert b"".join(iter(lambda: stream.recv(4096), b"")).endswith(b"0\r\n\r\n")
        assert idle.recv(4096) == b""
    wait_for(lambda: not api.running, "the service to stop")
    assert {json.loads(line)["level"] for line in api.log.read_text().splitlines()} == {"INFO"}
