"""In a user's own project: `manage.py taskhub`, Django's tasks framework, and the pytest plugin."""

import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from taskhub.cli.exits import Exit
from tests.cli.dev import FIVE_LINES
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
