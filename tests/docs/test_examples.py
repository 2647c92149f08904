"""Runs the manual's examples, in order, against real processes. docs/development.md says which blocks run."""

import json
import re
import shutil
import sys

import pytest

from taskhub.models import Outbox
from taskhub.models.messages import Subscription
from taskhub.models.schedules import Schedule
from taskhub.store import tenants
from tasks.samples import add
from tests.harness.cluster import ROOT
from tests.harness.manual import blocks, install_commands, only_block, run, save_files, start
from tests.harness.stacks import require
from tests.servers import wait_for

WITH_OWN_TYPES = ["README.md", "docs/tasks.md", "docs/builtin.md", "docs/dead-letters.md", "docs/workflows.md"]
WITH_SAMPLE_TYPES = ["docs/http.md", "docs/cli.md", "docs/tenants.md", "docs/monitoring.md"]
SCHEDULES, MESSAGES, TESTING = "docs/schedules.md", "docs/messages.md", "docs/testing.md"
IN_A_HOST = ["docs/adopting.md", "docs/django-tasks.md"]  # see test_host_examples.py


def check_console(cluster, block):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.fullmatch(r"(.*?\n(?: .*\n)*)((?s:.*))", example).groups()
        wait_for(lambda: not Outbox.objects.exists(), "the outbox to empty")
        if variable := re.match(r"(\w+)=", command):  # each line has its own shell, so carry the value over
            cluster.env[variable[1]] = run(cluster, "sh", "-ec", f'{command}printf %s "${variable[1]}"')
            continue
        printed = [" ".join(line.split()) for line in run(cluster, "sh", "-c", command).splitlines()]
        for line in expected.splitlines():
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{command}: {line!r} is not in {printed}"


def start_service(cluster):
    require(not shutil.which("curl") and "curl is missing. Install it with `apt-get install curl`.")
    cluster.env["TASKHUB_MODULES"] = "tasks"
    cluster.run()
    url = cluster.api(WEB_CONCURRENCY="1").url
    cluster.env |= {"TASKHUB_URL": url, "TASKHUB_API_KEY": tenants.create_key(role="operator")}


def follow(cluster, examples):
    assert examples, "The page has no example to run."
    install_commands(cluster)
    for language, text in examples:
        if language == "python":
            run(cluster, sys.executable, "-c", text)
        else:
            check_console(cluster, text)


@pytest.mark.parametrize("page", WITH_OWN_TYPES)
def test_a_page_with_its_own_types_does_what_it_shows(sqlite, page):
    examples = save_files(sqlite, page)
    start_service(sqlite)
    follow(sqlite, examples)


def test_the_pages_that_use_the_sample_types_do_what_they_show(sqlite):
    shutil.copy(ROOT / "tasks" / "samples.py", sqlite.folder / "tasks.py")
    start_service(sqlite)
    follow(sqlite, [example for page in WITH_SAMPLE_TYPES for example in blocks(page)])


def test_the_page_on_schedules_does_what_it_shows(sqlite):
    examples = save_files(sqlite, SCHEDULES)
    start_service(sqlite)
    wait_for(lambda: Schedule.objects.count() == 2, "the declared schedules")
    follow(sqlite, examples)


def test_the_page_on_messages_does_what_it_shows(rabbitmq):
    examples = save_files(rabbitmq, MESSAGES)
    start_service(rabbitmq)
    wait_for(lambda: Subscription.objects.get().bound, "the declared subscription")
    follow(rabbitmq, examples)


def test_curl_shows_the_event_that_the_page_on_the_dashboard_shows(sqlite):
    command, event, data = only_block("docs/dashboard.md", "sh").splitlines()
    shutil.copy(ROOT / "tasks" / "samples.py", sqlite.folder / "tasks.py")
    start_service(sqlite)
    log = start(sqlite, command.removeprefix("$ ") + " 2>/dev/null").log
    wait_for(lambda: "event: summary" in log.read_text(), "the stream to begin")
    expected = json.loads(data.removeprefix("data: ").replace(",…", "")) | {"id": add.delay(1, 2).id}

    def shown():
        events = map(json.loads, re.findall(rf"^{event}\ndata: (.*)\n", log.read_text(), re.MULTILINE))
        return any(expected.items() <= each.items() for each in events)

    wait_for(shown, f"an event with {expected}")


def test_the_testing_helpers_need_no_service(sqlite):
    follow(sqlite, save_files(sqlite, TESTING))


def test_no_page_with_examples_is_left_out():
    pages = ["README.md", *(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
    assert set(filter(blocks, pages)) == {*WITH_OWN_TYPES, *WITH_SAMPLE_TYPES, *IN_A_HOST, SCHEDULES, MESSAGES, TESTING}
