"""The API inside a host project, under plain WSGI."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
import requests
from rest_framework.request import Request

from taskhub.api import handover
from taskhub.models import Task
from tests.harness.http import Client
from tests.servers import Process, free_port, is_listening, wait_for


@pytest.fixture
def host(sqlite):
    port, script = free_port(), Path(__file__).with_name("host_project.py")
    command = [sys.executable, "-P", script, str(port)]
    sqlite.processes.append(Process(command, sqlite.folder / "host.log", env=sqlite.env, cwd=sqlite.folder))
    wait_for(lambda: is_listening(port), "the host to listen")
    return f"http://127.0.0.1:{port}/ops/jobs"


def test_under_a_prefix_and_on_its_own_database_no_default_of_the_host_alters_it(host, owner):
    owner = owner.at(host)
    created = owner.post("/api/tasks/", {"type": "add", "payload": {"a": 1, "b": 2}})
    task = Task.objects.get()
    assert created.headers["Location"] == f"/ops/jobs/api/tasks/{task.id}"
    assert datetime.fromisoformat(created.json()["createdAt"]) == task.created_at
    assert len(owner.get("/api/tasks", {"Accept": "text/html"}).json()["results"]) == 1
    assert owner.post("/api/tasks", b"{").json()["code"] == "invalid_input"
    assert owner.get("/api/own").text == "the host's"
    assert Client(url=host).get("/api/tasks").status_code == 401
    assert [Client("th_guess", url=host).get("/api/tasks").status_code for _ in "abc"] == [401, 401, 429]
    chunked = requests.post(f"{host}/api/tasks", iter([b"{}"]), headers={"Authorization": f"Bearer {owner.key}"})
    assert chunked.json()["code"] == "length_required"

    assert owner.get(f"/api/tasks/{task.id}/result", wait=0.1).json()["status"] == "queued"
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(owner.get, f"/api/tasks/{task.id}/result", wait=60)
        owner.post(f"/api/tasks/{task.id}/cancel")
        assert poll.result().json()["status"] == "cancelled"


def test_under_wsgi_a_stream_is_sent_as_it_comes_and_is_cut_off_in_time(rf, monkeypatch):
    monkeypatch.setattr(handover, "GUEST_SECONDS", 2)
    ended = []

    async def chunks():
        try:
            yield b"first"
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    sent = iter(handover.stream(Request(rf.get("/")), chunks()))
    assert (next(sent), ended) == (b"first", [])
    assert (list(sent), ended) == ([], [True])
