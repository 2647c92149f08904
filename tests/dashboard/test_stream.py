import json
import socket
import threading
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
import requests
from django.contrib.sessions.models import Session

from taskhub.api.stream import hub
from taskhub.api.stream.access import Access
from taskhub.api.stream.poller import SKIPPED, News
from taskhub.celery import submissions
from taskhub.models import ApiKey, Membership, Task
from taskhub.store import changes, controls, counts, db, tally, tenants, transitions
from tests.harness.http import Client
from tests.servers import wait_for


class Listener(threading.Thread):
    """Collects a stream's events."""

    def __init__(self, url, caller, **headers):
        super().__init__(daemon=True)
        if caller.key:
            headers["Authorization"] = f"Bearer {caller.key}"
        cookies = {name: cookie.value for name, cookie in caller.django.cookies.items()}
        self.response = requests.get(f"{url}/api/stream", headers=headers, cookies=cookies, stream=True, timeout=90)
        assert self.response.headers["Content-Type"] == "text/event-stream", self.response.text
        self.events = []
        self.start()
        self.until("summary")

    def run(self):
        with suppress(requests.RequestException):
            for block in self.response.iter_lines(chunk_size=None, delimiter=b"\n\n"):
                if block.startswith(b"event: "):
                    name, data = block.removeprefix(b"event: ").split(b"\ndata: ")
                    self.events.append((name.decode(), json.loads(data)))

    def of(self, name, **fields):
        return [data for each, data in self.events if each == name and fields.items() <= data.items()]

    def until(self, name, **fields):
        return wait_for(lambda: self.of(name, **fields), f"an event {name} with {fields}")[-1]

    def until_over(self):
        wait_for(lambda: not self.is_alive(), "the stream to end")


def submit(tenant, type="echo", count=1, **submission):
    tasks = [submissions.prepare({"type": type, **submission}, tenant) for _ in range(count)]
    with db.atomic():
        return [each.id for each in transitions.submit(tasks)]


@pytest.fixture(scope="module")
def service(running_system):
    return running_system.api(WEB_CONCURRENCY="1").url


def test_a_stream_needs_a_key_and_keeps_to_its_tenant(sqlite, stranger, owner, outsider):
    assert stranger.get("/api/stream").status_code == 401
    assert owner.get("/api/stream", {"X-Tenant-Id": outsider.tenant}).status_code == 403


def test_a_task_is_followed_by_its_tenant_and_operators_alone(system, service, owner, outsider, operator):
    mine, theirs, everyone = (Listener(service, caller) for caller in (owner, outsider, operator))
    narrowed = Listener(service, operator, **{"X-Tenant-Id": outsider.tenant})
    [task] = submit(owner.tenant, "dashboard_stages", payload={"gate": "followed"})
    for stream in (mine, everyone):
        stream.until("task", id=task, status="running", progress={"done": 1, "total": 4, "message": "Begun"})
    system.open_gate("followed")
    for stream in (mine, everyone):
        assert "payload" not in stream.until("task", id=task, status="succeeded")
    wait_for(lambda: mine.of("summary")[-1]["counts"] == counts.by_status(owner.tenant), "the summary to be current")

    [later] = submit(outsider.tenant)
    for stream in (theirs, narrowed):
        stream.until("task", id=later, status="succeeded")
        assert {data["tenant"] for data in stream.of("task") + stream.of("summary")} == {outsider.tenant}


def test_a_flood_is_coalesced_and_its_counts_come_out_exact(system, service):
    busy = Client.of_tenant("busy")
    stream = Listener(service, busy)
    submit(busy.tenant, count=1500, delay=3600)
    stream.until("summary", total=1500)
    stream.until("skipped")
    stream.until("task")
    assert len(stream.of("task")) < 1500


def test_a_deletion_is_told_though_it_leaves_no_row(system, service):
    tidy = Client.of_tenant("tidy")
    [task] = submit(tidy.tenant)
    system.wait(task)
    stream = Listener(service, tidy)
    wait_for(lambda: Task.objects.get(id=task).counted == "succeeded", "the tally")
    transitions.delete([task])
    stream.until("summary", total=0)
    stream.until("skipped")


def test_a_stream_ends_with_its_key_or_login_and_no_other_does(system, service, owner):
    revoked, leaving, removed, staying = (
        Client.of_tenant("acme"),
        *(Client.logged_in(name) for name in ("leaving", "removed", "acme")),
    )
    ending = [Listener(service, caller) for caller in (revoked, leaving, removed)]
    lasting = [Listener(service, caller) for caller in (owner, staying)]
    tenants.revoke_key(ApiKey.objects.get(digest=tenants.key_digest(revoked.key)))
    Session.objects.filter(pk=leaving.django.session.session_key).delete()
    Membership.objects.filter(tenant="removed").update(tenant="default")
    for stream in ending:
        stream.until_over()
    [task] = submit("acme")
    for stream in lasting:
        stream.until("task", id=task)


def test_without_a_dispatcher_the_stream_says_so_and_still_tells_of_tasks(database, owner):
    stream = Listener(database.api(WEB_CONCURRENCY="1").url, owner)
    assert stream.until("system")["dispatcher"] == "down"
    [task] = submit(owner.tenant)
    assert stream.until("task", id=task)["waitingOn"]["reason"] == "no_dispatcher"
    transitions.cancel([task])
    stream.until("task", id=task, status="cancelled")
    submit(owner.tenant, count=1200)
    stream.until("summary", total=1201)

    def skipped_after_another_poll(paused):
        heard = len(stream.of("system"))
        controls.change("queue", "default", paused=paused)
        wait_for(lambda: len(stream.of("system")) > heard, "word of the change")
        return len(stream.of("skipped"))

    assert 0 < skipped_after_another_poll(True) == skipped_after_another_poll(False)


def test_many_streams_hold_no_connection_each_and_have_a_limit(stacks):
    with stacks.cluster("mysql", with_broker=False) as cluster, ExitStack() as sockets:
        owner = Client.of_tenant("acme")
        api = cluster.api(WEB_CONCURRENCY="1", TASKHUB_MAX_STREAMS="300", TASKHUB_WEB_THREADS="4")
        request = f"GET /api/stream HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {owner.key}\r\n\r\n"
        streams = []
        for _ in range(300):
            client = sockets.enter_context(socket.create_connection(("127.0.0.1", urlsplit(api.url).port), 60))
            client.sendall(request.encode())
            streams.append(sockets.enter_context(client.makefile("rb")))
        assert all(any(b"event: summary" in line for line in stream) for stream in streams)
        [task] = submit(owner.tenant)
        assert all(any(task.encode() in line for line in stream) for stream in streams)
        [(connections,)] = db.query("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE()")
        assert connections <= 4 + 1  # the pool's, and this test's

        refused = owner.at(api.url).get("/api/stream")
        assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
        sockets.close()
        wait_for(lambda: Listener(api.url, owner), "room for another stream")


def test_a_client_that_does_not_read_costs_bounded_memory_and_is_told_what_it_missed():
    stream = hub._Stream("acme", Access("key", None, ApiKey.Role.TENANT, "acme"))
    for now in range(1000):
        stream.feed(News({"acme": b"x" * 10_000}, {"acme": b"the present"}, set()), now)
    assert len(stream.unsent) < 300_000
    assert stream.unsent.startswith(SKIPPED + b"the present")


def test_the_tail_reads_a_bounded_number_of_rows_and_says_when_there_were_more(sqlite, owner, outsider):
    tail = changes.Tail()
    few = submit(outsider.tenant, count=3)
    assert tail.read() == ({outsider.tenant: few}, set(), False)
    assert tail.read() == ({}, set(), False)
    submit(owner.tenant, count=1500)
    flood = tail.read()
    assert flood.overflowed and sum(map(len, flood.task_ids.values())) <= 1000
    while tally.pending():
        with db.atomic():
            tally.run()
    assert tail.read().partial == {owner.tenant}
