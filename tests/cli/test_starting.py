"""What the command does before any work: its imports, its settings, and an installation that is not right."""

import json
import sys

import pytest
from django.contrib.auth import authenticate

from taskhub.cli.exits import Exit
from taskhub.models import Membership
from tests.cli.dev import FIVE_LINES
from tests.servers import free_port, wait_for

IMPORT_TIMES = (sys.executable, "-X", "importtime", "-m", "taskhub")
SCRIPT = """
import contextlib, taskhub
from tasks import add
with contextlib.suppress(KeyError), taskhub.atomic():
    add.delay(1, 1)
    raise KeyError
with taskhub.atomic():
    print(add.delay(2, 2).id)
"""


def heavy(done):
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    return imported & {"django", "celery", "kombu", "pydantic"}


def test_help_and_http_mode_load_neither_django_nor_celery(folder):
    assert not heavy(folder.call("--help", program=IMPORT_TIMES))
    url = f"http://127.0.0.1:{free_port()}"
    (folder.folder / ".env").write_bytes(
        f'\ufeff# Mine\r\nexport TASKHUB_URL = "{url}/"  # here\r\n\r\nTASKHUB_API_KEY=k'.encode()
    )
    done = folder.call("submit", "add", program=IMPORT_TIMES, code=Exit.UNAVAILABLE)
    assert not heavy(done) and f"No answer from {url}:" in done.stderr
    assert not (folder.folder / ".taskhub").exists()


@pytest.mark.parametrize(
    ("files", "env", "message"),
    [
        ({}, {}, "Run `taskhub migrate`"),
        ({".env": "A=1\n\nTASKHUB_DATABASE_URL: mysql://u:hunter2@h/d"}, {}, "Line 3 of .env"),
        ({}, {"TASKHUB_LEASE_SECONDS": "soon"}, "TASKHUB_LEASE_SECONDS='soon'"),
        ({}, {"TASKHUB_DATABASE_URL": "mariadb://u:hunter2@h/d"}, "TASKHUB_DATABASE_URL must look like"),
        ({}, {"TASKHUB_BROKER_URL": "rabbit://u:hunter2@h"}, "TASKHUB_BROKER_URL must look like"),
        ({}, {"TASKHUB_BROKER_URL": "amqp://u:hunter2/@h"}, "percent-encoded"),
        ({}, {"TASKHUB_DATABASE": "other"}, "taskhub.E001"),
        ({"MySQLdb.py": "raise ImportError"}, {"TASKHUB_DATABASE_URL": "mysql:///d"}, "pip install 'taskhub[mysql]'"),
        ({"tasks.py": "\nimport absent"}, {}, "tasks.py, line 2"),
        ({}, {"TASKHUB_MODULES": "absent"}, "Check TASKHUB_MODULES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_installation_gets_one_line_with_the_fix(folder, files, env, message):
    for name, text in files.items():
        (folder.folder / name).write_text(text)
    (line,) = folder.call("worker", code=Exit.MISCONFIGURED, **env).stderr.splitlines()
    assert message in line and "hunter2" not in line


def test_without_its_database_a_command_fails_and_a_service_waits(folder):
    url = f"sqlite:///{folder.folder}/later/taskhub.sqlite3"
    (line,) = folder.call("stats", code=Exit.UNAVAILABLE, TASKHUB_DATABASE_URL=url).stderr.splitlines()
    assert "Check TASKHUB_DATABASE_URL" in line
    dispatcher = folder.start("dispatcher", TASKHUB_DATABASE_URL=url)
    wait_for(lambda: "Waiting for it" in dispatcher.tail(), "the dispatcher to wait")
    folder.call("migrate", TASKHUB_HOME="ready")
    (folder.folder / "ready").rename(folder.folder / "later")
    wait_for(lambda: "leads" in dispatcher.tail(), "the dispatcher to lead")


def test_the_doctor_lists_every_fault_with_its_fix(database, folder):
    broker = f"amqp://guest:hunter2@127.0.0.1:{free_port()}//"
    done = folder.call(
        "doctor", code=Exit.FAILED, TASKHUB_DATABASE_URL=database.database_url, TASKHUB_BROKER_URL=broker
    )
    for fix in ("Check TASKHUB_BROKER_URL", "Start `taskhub dispatcher`", "Start `taskhub worker`"):
        assert fix in done.stdout
    assert ("Set TASKHUB_DATABASE_URL" if "sqlite" in database.database_url else "TASKHUB_SECRET_KEY") in done.stdout
    assert "hunter2" not in done.stdout and not done.stderr


def test_a_script_can_begin_with_a_transaction(folder):
    (folder.folder / "tasks.py").write_text(FIVE_LINES)
    folder.call("migrate")
    committed = folder.call("-c", SCRIPT, program=(sys.executable,)).stdout.split()
    assert [task["id"] for task in json.loads(folder.call("list", "--json").stdout)["results"]] == committed


def test_a_login_can_be_made_reset_and_disabled(sqlite, direct):
    password = direct("user", "create", "ann").stdout.strip()
    ann = authenticate(username="ann", password=password)
    assert not ann.is_staff and Membership.objects.get(user=ann).tenant_id == "default"
    assert "already exists" in direct("user", "create", "ann", "--operator", code=Exit.REFUSED).stderr
    direct("user", "create", "cy", "--tenant", "", code=Exit.REFUSED)  # an unset variable must not open `default`
    direct("user", "reset", "ann", "--password-stdin", input="short\n", code=Exit.REFUSED)
    direct("user", "reset", "ann", "--password-stdin", input=" a long phrase\r\n")
    assert authenticate(username="ann", password=" a long phrase")
    direct("user", "disable", "ann")
    assert not authenticate(username="ann", password=" a long phrase")
    assert authenticate(
        username="bo", password=direct("user", "create", "bo", "--operator").stdout.strip()
    ).is_superuser
