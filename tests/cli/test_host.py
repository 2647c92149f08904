"""In a user's own project: `manage.py taskhub`, Django's tasks framework, and the pytest plugin."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from taskhub.cli.exits import Exit
from taskhub.models import Task
from tests.cli.dev import FIVE_LINES
from tests.harness.cluster import ROOT
from tests.servers import Process

MANAGE = (sys.executable, "manage.py")
PYTEST = (sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "taskhub.pytest_plugin", "test_mine.py")

ENQUEUE = """
import time
from shop.tasks import *
results = [total.enqueue([1, 2]), greet.enqueue("Ann"), second_time.enqueue("x"), crash.enqueue()]
deadline = time.monotonic() + 120
while not all(each.is_finished for each in results) and time.monotonic() < deadline:
    time.sleep(0.05)
    for each in results:
        each.refresh()
print(*(each.return_value[:2] for each in results[:3]), results[3].errors[0].exception_class.__name__)
"""

USERS_TESTS = """
import pytest
from {module} import {task}

@pytest.mark.parametrize("turn", range(2))
def test_each_test_starts_empty(task_queue, turn):
    {task}.delay(*{arguments})
    task_queue.assert_submitted({task})
    assert [each.result for each in task_queue.drain()] == [4]
"""


@pytest.fixture
def host(folder):
    shutil.copytree(Path(__file__).with_name("host"), folder.folder, dirs_exist_ok=True)
    folder.env["HOST_FOLDER"] = str(folder.folder)
    return folder


@pytest.mark.parametrize("zones", ["yes", "no"])
def test_the_hosts_own_test_cases_pass(host, zones):
    assert "Ran 11 tests" in host.call("test", program=MANAGE, HOST_USE_TZ=zones).stderr


def test_manage_py_runs_the_commands_and_djangos_tasks(host):
    manage = partial(host.call, program=MANAGE)
    assert "Run `manage.py taskhub migrate`" in manage("taskhub", "list", code=Exit.MISCONFIGURED).stderr
    manage("taskhub", "migrate", "--settings", "site_project.settings")
    for service in ("dispatcher", "worker"):
        log = host.folder / f"{service}.log"
        host.processes.append(Process([*MANAGE, "taskhub", service], log, env=host.env, cwd=host.folder))
    assert manage("taskhub", "submit", "shop.tasks.double", "21", "--wait-timeout", "120").stdout == "42\n"
    assert "Dispatcher started." in (host.folder / "dispatcher.log").read_text()
    assert (
        manage("shell", "-v", "0", "-c", f"exec({ENQUEUE!r}, {{}})").stdout
        == "[3, 'EUR'] He ['x', 2] WorkerLostError\n"
    )
    called = "from django.core.management import call_command; call_command('taskhub', 'list', '--status', 'dead')"
    assert "shop.tasks.crash" in manage("shell", "-c", called).stdout
    manage("taskhub", "dev", code=Exit.REFUSED)
    manage("taskhub", "flower", code=Exit.MISCONFIGURED)
    assert not (host.folder / ".taskhub").exists()


def test_the_fixture_uses_pytest_djangos_database(host):
    (host.folder / "test_mine.py").write_text(USERS_TESTS.format(module="shop.tasks", task="double", arguments=[2]))
    assert "2 passed" in host.call("-p", "django", "--ds", "site_project.settings", program=PYTEST).stdout
    assert not (host.folder / "host.sqlite3").exists()


@pytest.mark.parametrize("options", [(), ("-p", "django")])
def test_the_fixture_needs_only_a_tasks_file(folder, options):
    (folder.folder / "tasks.py").write_text(FIVE_LINES)
    (folder.folder / "test_mine.py").write_text(USERS_TESTS.format(module="tasks", task="add", arguments=[1, 3]))
    assert "2 passed" in folder.call(*options, program=PYTEST).stdout
    assert not (folder.folder / ".taskhub" / "taskhub.sqlite3").exists()


@pytest.mark.parametrize("options", [(), ("-p", "django")])
@pytest.mark.parametrize("beside", ["", "def test_with_it(task_queue):\n    add.delay(1, 2)\n"])
def test_a_test_without_the_fixture_cannot_reach_the_services_database(folder, options, beside):
    (folder.folder / "tasks.py").write_text(FIVE_LINES)
    bare = "def test_{}():\n    add.delay(1, 2)\n"
    (folder.folder / "test_mine.py").write_text(f"from tasks import add\n{bare.format('a')}{beside}{bare.format('z')}")
    folder.call("migrate")
    shown = folder.call(*options, program=PYTEST, code=1).stdout
    assert ("2 failed, 1 passed" if beside else "2 failed in") in shown
    assert "fixture `task_queue`" in shown
    assert json.loads(folder.call("list", "--json").stdout)["results"] == []


def test_a_bare_command_beside_manage_py_points_to_it(host):
    assert "`python manage.py taskhub`" in host.call("stats", code=Exit.MISCONFIGURED).stderr
    assert not (host.folder / ".taskhub").exists()
    host.call("migrate", TASKHUB_HOME="beside")
    shutil.copy(ROOT / "manage.py", host.folder)
    assert "Run `taskhub migrate`" in host.call("stats", code=Exit.MISCONFIGURED).stderr


@pytest.mark.parametrize("database", ["mysql", "postgres"], indirect=True)
def test_the_fixture_makes_its_own_database_on_the_services_server(database, folder):
    (folder.folder / "tasks.py").write_text(FIVE_LINES)
    tests = USERS_TESTS.format(module="tasks", task="add", arguments=[1, 3])
    (folder.folder / "test_mine.py").write_text(f"{tests}\ndef test_bare():\n    add.delay(1, 2)\n")
    shown = folder.call(program=PYTEST, code=1, TASKHUB_DATABASE_URL=database.database_url).stdout
    assert "1 failed, 2 passed" in shown and not Task.objects.exists()
