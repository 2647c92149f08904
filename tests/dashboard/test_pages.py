import re
import sys
from urllib.parse import urlsplit

import pytest
from celery import chain, group
from playwright.sync_api import expect

from taskhub import schedules
from taskhub.models import Control, Task, Tenant
from taskhub.store import controls, tenants
from tests.harness.http import Client
from tests.servers import Process, Proxy, free_port, is_listening, wait_for
from tests.task_types.basic import echo, mark

pytestmark = pytest.mark.servers

HOSTILE = '<img src=x onerror="window.hacked=1"></pre><script>window.hacked=1</script>'
HUGE = "123456789012345678901234567890"
PAGES = {
    "": "Overview",
    "tasks": "Tasks",
    "dead": "Dead letters",
    "schedules": "Schedules",
    "limits": "Limits and usage",
    "submit": "Submit a task",
}


@pytest.fixture(scope="module")
def running_site(browser, stacks):
    with stacks.cluster("embedded") as cluster:
        cluster.url = cluster.api(WEB_CONCURRENCY="1").url
        cluster.run(slots=4)
        yield cluster


@pytest.fixture
def site(running_site):
    running_site.activate()
    Control.objects.all().delete()
    return running_site


@pytest.fixture
def caller(site, request):
    """A tenant of this test's own."""
    return Client.of_tenant(re.sub(r"\W", "", request.node.name)[5:60])


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def status(page):
    return page.locator(".title .badge")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def agree(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def follow(page, name):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()


def test_a_submitted_task_is_watched_to_its_end_with_no_reload_and_by_no_other_tenant(site, visit, caller):
    controls.change("type", "dashboard_stages", paused=True)
    page, rival = visit(site.url, caller.tenant, by_password=True), visit(f"{site.url}/tasks", "onlooker")
    page.evaluate("window.loadedOnce = true")
    follow(page, "Submit")
    page.get_by_label("Type").select_option("dashboard_stages")
    page.get_by_label("gate").fill("watched")
    press(page, "Submit")
    expect(status(page)).to_have_text("Queued")
    expect(page.get_by_text("The type 'dashboard_stages' is paused.")).to_be_visible()

    controls.change("type", "dashboard_stages", paused=False)
    expect(status(page)).to_have_text("Running")
    expect(card(page, "Progress").get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    expect(card(page, "Timeline")).to_contain_text("Note: Begun")
    site.open_gate("watched")
    expect(status(page)).to_have_text("Succeeded")
    expect(card(page, "Result")).to_contain_text('"note": "Begun"')
    assert page.evaluate("window.loadedOnce")

    Client.of_tenant("onlooker").submit("reverse", payload="theirs")
    expect(rival.locator("tbody .name")).to_have_text(["reverse"])
    rival.goto(page.url)
    expect(rival.get_by_text("There is no such task")).to_be_visible()
    assert rival.goto(f"{site.url}/tasks?tenant={caller.tenant}").status == 403


def test_dead_tasks_are_replayed_by_group_and_one_at_a_time(site, visit, caller):
    page = visit(f"{site.url}/dead", caller.tenant)
    expect(page.get_by_text("No dead tasks")).to_be_visible()
    pair = [caller.submit("fail", payload={"times": 1}, maxRetries=0) for _ in range(2)]
    other = caller.submit("fail", payload={"times": 1, "permanent": True})
    group = card(page, "fail: ValueError")
    expect(group.locator(".group > b")).to_have_text("2")
    group.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("dialog")).to_contain_text("Replay 2 dead tasks?")
    agree(page, "Replay")
    expect(group).to_have_count(0)
    assert [site.wait(task, "succeeded").attempts for task in pair] == [2, 2]

    page.get_by_role("link", name="Show tasks").click()
    page.get_by_role("link", name=other[-8:]).click()
    expect(card(page, "Timeline")).to_contain_text("Traceback (most recent call last)")
    press(page, "Retry")
    expect(status(page)).to_have_text("Succeeded")
    expect(card(page, "Timeline")).to_contain_text(f"Replayed by user:person-of-{caller.tenant}")


def test_markup_stays_text_on_every_page(site, visit, caller):
    dead = caller.submit("fail", payload={"message": HOSTILE}, maxRetries=0, idempotencyKey=HOSTILE)
    noted = caller.submit("dashboard_stages", payload={"gate": "markup", "note": HOSTILE})
    page = visit(f"{site.url}/tasks/{noted}", caller.tenant)

    def shown_as_text(*places):
        for place in places:
            expect(place).to_contain_text("</pre><script>window.hacked=1</script>")
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("window.hacked") is None

    shown_as_text(card(page, "Progress"), card(page, "Timeline"), card(page, "Payload"))
    site.open_gate("markup")
    shown_as_text(card(page, "Result"))
    page.goto(f"{site.url}/tasks/{dead}")
    shown_as_text(page.get_by_role("alert"), card(page, "Timeline"), card(page, "Details"))
    for name in ("Overview", "Tasks", "Dead letters"):
        follow(page, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        shown_as_text(page.get_by_role("main"))


def test_the_form_follows_the_schema_and_keeps_every_digit(site, visit, caller):
    page = visit(f"{site.url}/submit?type=dashboard_form", caller.tenant)
    page.get_by_label("count").fill("1,5")
    press(page, "Submit")
    expect(page.get_by_label("count")).to_be_focused()
    expect(page.get_by_label("count")).to_have_accessible_description(re.compile("Enter a number"))
    page.get_by_label("count").fill(f" +0{HUGE} ")
    page.get_by_label("tags").fill('["one"]')
    press(page, "Submit")
    expect(page.get_by_label("tags")).to_have_accessible_description(re.compile("integer"))  # from the server

    page.get_by_label("tags").fill(f"[{HUGE}]")
    page.get_by_label("colour").select_option(label="green")
    page.get_by_label("loud").select_option(label="true")
    page.get_by_label("anything").fill("1.0")
    page.get_by_label("Priority").fill("9")
    press(page, "JSON")
    expect(page.get_by_label("Keyword arguments")).to_have_value(re.compile(f'"count": {HUGE},'))
    press(page, "Fields")
    press(page, "Submit")
    expect(card(page, "Result")).to_contain_text(f'"count": {HUGE},')
    expect(card(page, "Result")).to_contain_text('"anything": 1.0')
    page.get_by_role("link", name="Submit a copy").click()
    press(page, "Submit")
    expect(status(page)).to_have_text("Succeeded")
    sent = f'{{"count":{HUGE},"colour":"green","loud":true,"tags":[{HUGE}],"anything":1.0}}'
    assert list(Task.objects.filter(tenant=caller.tenant).values_list("payload", "priority")) == [(sent, 9)] * 2


def test_filters_live_in_the_address_and_a_task_can_be_found_and_cancelled(site, visit, caller):
    site.wait(caller.submit("reverse", payload="abc"))
    later = [caller.submit("echo", delay=3600) for _ in range(51)]
    page = visit(f"{site.url}/tasks?status=succeeded", caller.tenant)
    names = page.locator("tbody .name")
    expect(names).to_have_text(["reverse"])
    page.get_by_role("link", name="All", exact=True).click()
    page.get_by_label("Type").fill("ECHO")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Older").click()
    expect(names).to_have_text(["echo"])
    page.reload()
    expect(names).to_have_text(["echo"])
    page.go_back()
    expect(names).to_have_count(50)
    assert page.url == f"{site.url}/tasks?type=ECHO"
    page.get_by_label("Submitted to").fill("2020-01-01T00:00")
    expect(page.get_by_text("No task matches")).to_be_visible()

    page.get_by_label("Task id or idempotency key").fill(f" {later[0]} ")
    page.keyboard.press("Enter")
    press(page, "Cancel")
    agree(page, "Cancel the task")
    expect(status(page)).to_have_text("Cancelled")
    assert Task.objects.get(id=later[0]).status == "cancelled"


def test_an_operator_switches_tenant_and_pauses_a_queue_which_a_member_sees_and_cannot_undo(site, visit, caller):
    tenants.update(caller.tenant, backlog=10)
    site.wait(caller.submit("word_count", payload="a b"))
    page, member = visit(site.url), visit(site.url, caller.tenant)
    page.get_by_label("Tenant", exact=True).select_option(caller.tenant)
    expect(card(page, "Latest tasks").locator(".name")).to_have_text(["word_count"])
    expect(card(page, "Throughput").locator(".legend li").nth(1)).to_have_text("Succeeded1")
    expect(card(page, "Workers")).to_contain_text("0 of 4 slots in use")

    queue = Task.objects.get(tenant=caller.tenant).queue
    press(page, f"Pause {queue}")
    agree(page, "Pause")
    expect(card(member, "Queues")).to_contain_text("Paused")
    expect(card(member, "Queues").get_by_role("button")).to_have_count(0)
    held = caller.submit()
    follow(member, "Limits")
    expect(card(member, "Waiting")).to_contain_text("1 of 10")
    press(page, f"Resume {queue}")
    site.wait(held, "succeeded")
    expect(card(member, "Waiting")).to_contain_text("0 of 10")


def test_an_operator_reaches_the_tenants_that_the_switcher_has_no_room_for(site, visit):
    made = Tenant.objects.bulk_create(Tenant(name=f"zz{n:03}") for n in range(501))
    page = visit(site.url)
    page.get_by_label("Tenant", exact=True).select_option(label="Others…")
    card(page, "Tenants").get_by_role("link", name="zz500").click()
    expect(page.get_by_label("Tenant", exact=True)).to_have_value("zz500")
    Tenant.objects.filter(name__in=[tenant.name for tenant in made]).delete()


def test_a_long_value_is_cut_until_all_of_it_is_asked_for(site, visit, caller):
    task = caller.submit(payload=[*range(10_000), 1.0, int(HUGE), "the end"])
    payload = card(visit(f"{site.url}/tasks/{task}", caller.tenant), "Payload")
    expect(payload).to_contain_text("The first 30,000 of")
    expect(payload).not_to_contain_text("the end")
    payload.get_by_role("button", name="Show all").click()
    expect(payload).to_contain_text(f'9999, 1.0, {HUGE}, "the end"')


def test_a_schedule_is_made_paused_run_and_deleted(site, visit, caller):
    page = visit(f"{site.url}/submit?type=reverse&when=repeat", caller.tenant)
    page.get_by_label("text").fill("abc")
    page.get_by_label("Name of the schedule").fill("yearly")
    page.get_by_label("Cron expression").fill("0 6 29 2 *")
    expect(page.get_by_text("Feb 29").first).to_be_visible()
    press(page, "Create the schedule")
    press(page, "Pause yearly")
    expect(page.get_by_role("table")).to_contain_text("Paused")
    assert schedules.get("yearly", tenant=caller.tenant).paused
    press(page, "Run yearly now")
    expect(card(page, "Result")).to_contain_text('"cba"')
    follow(page, "Schedules")
    press(page, "Delete yearly")
    agree(page, "Delete")
    expect(page.get_by_text("No schedules")).to_be_visible()


def test_a_file_is_downloaded_from_its_task(site, visit, caller):
    task = caller.submit("file_write", payload={"filename": "note.txt", "content": "Hello"})
    page = visit(f"{site.url}/tasks/{task}", caller.tenant)
    with page.expect_download() as download:
        page.get_by_role("link", name="note.txt").click()
    assert download.value.path().read_text() == "Hello"


def test_a_workflow_shows_its_steps_as_they_go(site, visit):
    first = echo.si(1)
    task = first.freeze().id
    chain(first, group(echo.si(2), mark.si(until="steps")), echo.si(3)).apply_async()
    states = card(visit(f"{site.url}/tasks/{task}"), "Workflow").locator(".toned")
    expect(states).to_have_text(["Succeeded", "Succeeded", "Running", "Pending"])
    site.open_gate("steps")
    expect(states).to_have_text(["Succeeded"] * 4)


def test_a_page_catches_up_after_a_lost_connection_and_asks_nothing_while_idle(site, visit, caller):
    with Proxy(urlsplit(site.url).port) as proxy:
        page = visit(f"http://127.0.0.1:{proxy.port}", caller.tenant)
        expect(page.get_by_text("No tasks yet")).to_be_visible()
        proxy.cut()
        expect(page.get_by_text("Not connected.")).to_be_visible()
        site.wait(caller.submit("reverse", payload="missed"))
        proxy.restore()
        expect(card(page, "Latest tasks")).to_contain_text("Succeeded")
        expect(page.get_by_text("Not connected.")).to_have_count(0)

        page.clock.install()
        page.reload()
        expect(page.locator(".pulse")).to_have_text("Live")
        asked = []
        page.on("request", lambda request: asked.append(request.url))

        def silent():
            asked.clear()
            page.clock.run_for(15_000)
            page.evaluate("fetch('health/live')")  # its answer comes after word of any earlier request
            return len(asked) == 1

        wait_for(silent, "fifteen seconds of the page's time to pass with no request")


def test_logging_out_in_one_tab_ends_the_others(site, visit, caller):
    page = visit(f"{site.url}/tasks?status=dead", caller.tenant)
    other = page.context.new_page()
    other.goto(site.url)
    press(other, "Log out")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    assert page.url.endswith("/login?next=%2Ftasks%3Fstatus%3Ddead")


def test_every_page_fits_a_phone_and_the_keyboard_reaches_the_content(site, visit, caller):
    task = caller.submit("fail", payload={"message": "x" * 5000}, maxRetries=0, idempotencyKey="k" * 255)
    schedules.create(tenant=caller.tenant, name="n" * 60, every="1d", paused=True, task={"type": "echo"})
    site.wait(task)
    page = visit(site.url, caller.tenant, viewport={"width": 360, "height": 740}, color_scheme="dark")
    for path, title in {**PAGES, f"tasks/{task}": "fail"}.items():
        page.goto(f"{site.url}/{path}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("main").get_by_role("link", name="Tasks")).to_be_focused()

    press(page, "Switch to the light theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_under_a_hosts_prefix_and_wsgi_server_it_is_live_and_says_what_is_away(browser, sqlite, visit, owner):
    port = free_port()
    command = [sys.executable, "-m", "django", "runserver", "--noreload", "--settings=tests.dashboard.host", str(port)]
    with Process(command, sqlite.folder / "host.log", env=sqlite.env, cwd=sqlite.folder):
        wait_for(lambda: is_listening(port), "the host to listen")
        root = f"http://127.0.0.1:{port}/back/office/"
        page = visit(root, owner.tenant, by_password=True)
        expect(page.get_by_text("No dispatcher is running. No worker is taking tasks.")).to_be_visible()
        task = owner.submit()
        card(page, "Latest tasks").get_by_role("link", name="echo").click()
        expect(status(page)).to_have_text("Queued")
        assert page.url == f"{root}tasks/{task}"
        sqlite.dispatcher()
        expect(page.get_by_text("No worker is taking tasks.", exact=True)).to_be_visible()
        expect(page.get_by_text("No worker takes tasks from the queue")).to_be_visible()


def test_a_replay_that_someone_else_stops_leaves_the_page(site, visit, caller):
    for task in [caller.submit("fail", payload={"times": 1}, maxRetries=0) for _ in range(2)]:
        site.wait(task, "dead")
    caller.post("/api/dlq/replay", {"rate": "1/h"})
    wait_for(lambda: caller.get("/api/summary").json()["counts"]["succeeded"] == 1, "the first to be replayed")
    page = visit(f"{site.url}/dead", caller.tenant)
    expect(card(page, "Replaying: 1 of 2")).to_be_visible()
    fetches = "performance.getEntriesByType('resource').filter(each => each.name.includes('api/dlq/jobs')).length"
    wait_for(lambda: page.evaluate(fetches) >= 2, "the fetch that follows connecting, which would also notice")
    (job,) = caller.get("/api/dlq/jobs").json()["results"]
    caller.post(f"/api/dlq/jobs/{job['id']}/cancel")
    expect(card(page, "Replaying: 1 of 2")).to_have_count(0)


def test_dates_stay_side_by_side_and_ids_on_one_line(site, visit, caller):
    site.wait(caller.submit("fail", payload={"times": 1, "message": "long " * 20}, maxRetries=0), "dead")
    page = visit(f"{site.url}/tasks")
    for width in (900, 1200, 1440):
        page.set_viewport_size({"width": width, "height": 700})
        start, end = (page.get_by_label(f"Submitted {name}").bounding_box() for name in ("from", "to"))
        assert start["y"] == end["y"] and end["width"] < 300
    page.set_viewport_size({"width": 1200, "height": 700})
    page.goto(f"{site.url}/admin/taskhub/task/")
    assert page.locator(".field-id a").first.evaluate("link => link.getClientRects().length") == 1
