"""How long the dashboard and the admin take to show their data in Chromium: few tasks, many, and payloads of 1 MiB."""

import os
import shutil
import statistics
import time

import click
from playwright.sync_api import Browser, sync_playwright

from benchmarks import history, rig
from benchmarks.scale import SMALL, TENANTS
from taskhub.api import formats
from taskhub.models import DeadLetter
from tests.dashboard.conftest import QUIET
from tests.harness.cluster import Cluster
from tests.harness.http import Client

# For each page, what is there once it shows its data. Nothing may still be loading, either.
PAGES = {
    "/": ".counts b:not(.muted)",
    "/tasks": ".tabs .count",
    "/tasks?status=dead": "tbody tr",
    "/tasks/{id}": ".timeline",
    "/dead?group={group}": "tbody tr",
    "/schedules": ".empty",
    "/limits": "tbody tr",
    "/submit": "form.split",
    "/admin/taskhub/task/": ".paginator",
    "/admin/taskhub/task/{id}/change/": "#audit-trail",
}
OF_ONE_TASK = ["/tasks", "/tasks/{id}", "/submit?like={id}", "/admin/taskhub/task/{id}/change/"]
PAYLOADS = {
    "text": "lorem ipsum " * 87_000,
    "numbers": [0] * 520_000,
    "fractions": [n / 4 for n in range(120_000)],
    "records": [{"id": n, "name": f"customer {n}", "tags": ["a", "b"]} for n in range(19_000)],
}
_SHOWN = "selector => document.querySelector(selector) && !document.querySelector('.loading') && performance.now()"
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def load_times(browser: Browser, url: str, paths: list[str], tenant: str | None, **names: str) -> dict[str, float]:
    """The median milliseconds from asking for each address until its data is painted, with a warm cache."""
    cookies = Client.logged_in(tenant).django.cookies.values()
    times = {}
    with browser.new_context() as context:
        context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": url} for cookie in cookies])
        page = context.new_page()
        page.goto(url)
        for path in paths:
            samples = []
            for _ in range(3):
                page.goto("about:blank")
                page.goto(url + path.format(**names), wait_until="commit")
                page.wait_for_function(_SHOWN, arg=PAGES.get(path) or PAGES[path.partition("?")[0]])
                samples.append(page.evaluate(_PAINTED))
            times[path] = statistics.median(samples)
    return times


def every_page(browser: Browser, url: str) -> dict[str, float]:
    dead = DeadLetter.objects.filter(tenant="t1").latest("id")
    views = {"operator": (list(PAGES), None), "tenant": ([path for path in PAGES if "admin" not in path], "t1")}
    return {
        f"{path} ({who})": took
        for who, (paths, tenant) in views.items()
        for path, took in load_times(browser, url, paths, tenant, id=dead.task_id, group=dead.group).items()
    }


def by_rows(browser: Browser, cluster: Cluster, url: str, tasks: int) -> None:
    history.create_tenants(TENANTS)
    times = []
    for count in (SMALL, tasks - SMALL):
        history.fill(count)
        dispatcher = cluster.dispatcher()
        times.append(every_page(browser, url))
        dispatcher.stop()
    small, large = times
    print(f"{'Page, in ms':50}{SMALL:10,}{tasks:12,}  within 3x")
    for page, before in small.items():
        print(f"{page:50}{before:10.0f}{large[page]:12.0f}  {rig.verdict(large[page] <= 3 * before)}")


def by_payload(browser: Browser, cluster: Cluster, url: str) -> None:
    cluster.run()
    owner = Client.of_tenant("acme").at(url)
    for name, value in PAYLOADS.items():
        body = formats.dump({"type": "mirror", "payload": {"value": value}})
        task_id = cluster.wait(owner.post("/api/tasks", body).json()["id"], "succeeded").id
        times = load_times(browser, url, OF_ONE_TASK, None, id=task_id)
        for method, path in (("GET", "/api/tasks"), ("GET", "/api/tasks/{id}"), ("POST", "/api/tasks")):
            started = time.perf_counter()
            owner.request(method, path.format(id=task_id), body if method == "POST" else None).raise_for_status()
            times[f"{method} {path}"] = 1000 * (time.perf_counter() - started)
        print(f"With 1 MiB of {name} as payload and as result, in ms")
        for page, took in times.items():
            print(f"  {page:48}{took:10.0f}", flush=True)


@click.command(help=__doc__)
@click.argument("measures", nargs=-1, type=click.Choice(["rows", "payloads"]))
@click.option("--tasks", default=300_000, type=click.IntRange(min=2 * SMALL), show_default=True)
def main(measures: tuple[str, ...], tasks: int) -> None:
    if not (program := shutil.which("chromium")):
        raise click.ClickException("This needs Chromium: apt-get install chromium")
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop on this thread
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        for measure in measures or ("rows", "payloads"):
            with rig.cluster("mysql", *rig.ROOMY) as cluster:
                if measure == "rows":
                    by_rows(browser, cluster, cluster.api().url, tasks)
                else:
                    by_payload(browser, cluster, cluster.api().url)


if __name__ == "__main__":
    main()
