"""Drain rate and page times with 3,000,000 tasks over 1,000 tenants, against a small table."""

import statistics
import time

import requests
from django.conf import settings

from benchmarks import history, rig
from tests.harness.cluster import Cluster
from tests.harness.http import Client

TENANTS = 1000
DEAD_SHARE = 200  # one finished task in so many is dead
PAGES = {
    "tenant": ["/api/tasks", "/api/tasks?status=dead", "/api/summary", "/api/dlq/groups"],
    "operator": [
        *("/api/tasks", "/api/tasks?status=queued", "/api/tasks?status=cancelled", "/api/tasks?type=nothing"),
        *("/api/tasks?queue=other", "/api/summary", "/api/queues", "/api/dlq/groups", "/api/charts", "/health"),
        "/metrics",
    ],
    "staff": ["/", "/admin/taskhub/task/", "/admin/taskhub/task/?status=dead"],
}


def page_times(cluster: Cluster) -> dict[str, float]:
    api = cluster.api()
    session = Client.logged_in().django.cookies[settings.SESSION_COOKIE_NAME]
    headers = {
        "tenant": {"Authorization": f"Bearer {Client.of_tenant('t1').key}"},
        "operator": {"Authorization": f"Bearer {Client.of_role('operator').key}"},
        "staff": {"Cookie": f"{session.key}={session.value}"},
    }
    times = {}
    with requests.Session() as http:
        for who, paths in PAGES.items():
            for path in paths:
                samples = []
                for _ in range(9):
                    started = time.perf_counter()
                    answer = http.get(api.url + path, headers=headers[who], allow_redirects=False, timeout=120)
                    samples.append(time.perf_counter() - started)
                    if answer.status_code != 200 and path != "/health":
                        raise SystemExit(f"{path} answered {answer.status_code}: {answer.text[:300]}")
                times[f"{path} ({who})"] = 1000 * statistics.median(samples)
    api.stop()
    return times


def drain(cluster: Cluster) -> float:
    already = rig.succeeded()
    worker = cluster.worker()
    rate = rig.drain_rate(already + 2000, seconds=8)
    worker.stop()
    return rate


def fill(waiting: int, finished: int) -> None:
    history.add("succeeded", finished - finished // DEAD_SHARE)
    history.add("dead", finished // DEAD_SHARE)
    history.add("queued", waiting)


def main() -> None:
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        history.create_tenants(TENANTS)
        fill(3_000, 7_000)
        dispatcher = cluster.dispatcher()
        small = page_times(cluster)
        dispatcher.stop()
        fill(997_000, 1_993_000)
        cluster.dispatcher()
        large, large_rate = page_times(cluster), drain(cluster)
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        history.create_tenants(1)
        history.add("queued", 40_000)
        cluster.dispatcher()
        small_rate = drain(cluster)
    share = large_rate / small_rate
    print(f"Drain: {small_rate:,.0f}/s with one tenant and no history, {large_rate:,.0f}/s at scale")
    print(f"That is {share:.0%} (at least 80%: {rig.verdict(share >= 0.8)})")
    print(f"{'Page':58}{'10,000 ms':>10}{'3,000,000 ms':>14}  within 3x")
    for page, before in small.items():
        print(f"{page:58}{before:10.1f}{large[page]:14.1f}  {rig.verdict(large[page] <= 3 * before)}")


if __name__ == "__main__":
    main()
