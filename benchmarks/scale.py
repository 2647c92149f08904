"""Drain rate and the time of each request with 3,000,000 tasks over 1,000 tenants, against a small table."""

import statistics
import time

import click
import requests
from django.conf import settings

from benchmarks import history, rig
from taskhub.models import DeadLetter
from tests.harness.cluster import Cluster
from tests.harness.http import Client

TENANTS = 1000
SMALL = 10_000
# All that the dashboard's pages read, and the count that they ask for before a replay. `pages` times them in a browser.
DASHBOARD = [
    *("/api/stream", "/api/tasks?limit=6", "/api/charts", "/api/charts?minutes=1440", "/api/queues", "/api/workers"),
    *("/api/tasks", "/api/tasks?status=queued", "/api/tasks?status=dead", "/api/tasks?status=cancelled"),
    *("/api/tasks?type=nothing", "/api/tasks?queue=other", "/api/tasks?idempotencyKey=k"),
    *("/api/tasks?createdBefore={died}", "/api/task-types", "/api/schedules", "/api/tenants/t1"),
    *("/api/tasks/{id}", *(f"/api/tasks/{{id}}/{part}" for part in ("events", "attempts", "files", "workflow"))),
    *("/api/dlq/groups", "/api/dlq?group={group}&limit=20", "/api/dlq/jobs?status=running", "/api/dlq/replay"),
]
ADMIN = [
    *("task/", "task/?status=dead", "task/?status=queued", "task/?type=nothing", "task/?tenant=t1"),
    *("task/?queue=other", "task/?q={id}", "task/?q=t1", "task/?q=nothing", "task/?q=k", "task/{id}/change/"),
    *("tenant/", "tenant/t1/change/"),
]
PAGES = {
    "tenant": [*DASHBOARD, "/api/summary"],
    "operator": [*DASHBOARD, "/api/summary", "/api/tenants?limit=500", "/health", "/metrics"],
    "staff": ["/", *(f"/admin/taskhub/{page}" for page in ADMIN)],
}


def answer_time(http: requests.Session, url: str) -> float:
    """Seconds until the whole answer has come; for the stream, until its first summary."""
    method, body = ("POST", {"dryRun": True}) if url.endswith("/replay") else ("GET", None)
    if url.endswith("/stream"):
        time.sleep(0.3)  # or it would be timing the rest that the poller takes after the stream before
    started = time.perf_counter()
    with http.request(method, url, json=body, allow_redirects=False, stream=True, timeout=120) as answer:
        if answer.status_code != 200:
            raise SystemExit(f"{url} answered {answer.status_code}: {answer.text[:300]}")
        for chunk in answer.iter_content(None):
            if b"event: summary" in chunk:
                break
        return time.perf_counter() - started


def page_times(cluster: Cluster) -> dict[str, float]:
    api = cluster.api()
    session = Client.logged_in().django.cookies[settings.SESSION_COOKIE_NAME]
    headers = {
        "tenant": {"Authorization": f"Bearer {Client.of_tenant('t1').key}"},
        "operator": {"Authorization": f"Bearer {Client.of_role('operator').key}"},
        "staff": {"Cookie": f"{session.key}={session.value}"},
    }
    dead = DeadLetter.objects.filter(tenant="t1").latest("id")
    names = {"id": dead.task_id, "group": dead.group, "died": f"{dead.died_at:%Y-%m-%dT%H:%M:%S.%fZ}"}
    times = {}
    for who, paths in PAGES.items():
        with requests.Session() as http:
            http.headers.update(headers[who])
            for path in paths:
                samples = [answer_time(http, api.url + path.format(**names)) for _ in range(9)]
                times[f"{path} ({who})"] = 1000 * statistics.median(samples)
    api.stop()
    return times


def drain(cluster: Cluster) -> float:
    already = rig.succeeded()
    worker = cluster.worker()
    rate = rig.drain_rate(already + 2000, seconds=8)
    worker.stop()
    return rate


def report_drain(large_rate: float) -> None:
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        history.create_tenants(1)
        history.add("queued", 40_000)
        cluster.dispatcher()
        small_rate = drain(cluster)
    share = large_rate / small_rate
    print(f"Drain: {small_rate:,.0f}/s with one tenant and no history, {large_rate:,.0f}/s at scale")
    print(f"That is {share:.0%} (at least 80%: {rig.verdict(share >= 0.8)})")


@click.command(help=__doc__)
@click.option("--tasks", default=3_000_000, type=click.IntRange(min=2 * SMALL), show_default=True)
@click.option("--drain/--no-drain", "drains", default=True, show_default=True)
def main(tasks: int, drains: bool) -> None:
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        history.create_tenants(TENANTS)
        history.fill(SMALL)
        dispatcher = cluster.dispatcher()
        small = page_times(cluster)
        dispatcher.stop()
        history.fill(tasks - SMALL)
        cluster.dispatcher()
        large = page_times(cluster)
        print(f"{'Request, in ms':58}{SMALL:10,}{tasks:14,}  within 3x")
        for page, before in small.items():
            print(f"{page:58}{before:10.1f}{large[page]:14.1f}  {rig.verdict(large[page] <= 3 * before)}")
        large_rate = drain(cluster) if drains else None
    if large_rate is not None:
        report_drain(large_rate)


if __name__ == "__main__":
    main()
