"""What the command does before any work: its imports, its settings, and an installation that is not right."""

import json
import re
import sys
from functools import partial

import pytest
from celery import chord, group
from django.contrib.auth import authenticate
from django.db import DatabaseError

from taskhub.cli.exits import Exit
from taskhub.models import ApiKey, Membership, Task
from taskhub.store import db
from tasks import add
from tests.cli.dev import FIVE_LINES
from tests.harness.cluster import ROOT
from tests.servers import free_port, wait_for

IMPORT_TIMES = (sys.executable, "-X", "importtime", "-m", "taskhub")
SCHEDULES = """
import taskhub
taskhub.schedule("good", add, every="1h", payload={"a": 1, "b": 2})
taskhub.schedule("bad", add, every="1h", payload={"c": 1})
"""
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


def test_the_doctor_finds_what_is_silently_left_out(folder):
    (folder.folder / "tasks").mkdir()
    (folder.folder / "tasks.py").touch()
    (folder.folder / "tasks" / "__init__.py").write_text(FIVE_LINES + SCHEDULES)
    folder.call("migrate")
    shown = folder.call("doctor", code=Exit.FAILED, TASKHUB_MAX_RETRY="1", TASKHUB_SERVICE_HOST="h").stdout
    assert "'bad' of tenant 'default' is left out" in shown and "'good'" not in shown
    assert "tasks.py is never imported" in shown
    assert "Did you mean 'TASKHUB_MAX_RETRIES'" in shown and "SERVICE_HOST" not in shown
    assert json.loads(folder.call("schedule", "list", "--json").stdout)["results"] == []


@pytest.mark.parametrize("name", ["TASKHUB_IP_RATE", "TASKHUB_EMAIL_URL", "TASKHUB_DATABASE"])
def test_the_doctor_lists_a_bad_setting_among_its_findings(folder, name):
    done = folder.call("doctor", code=Exit.FAILED, **{name: "bad"})
    assert name in done.stdout and not done.stderr


def test_the_doctor_knows_every_setting_in_the_manual(folder):
    named = {
        name for page in (ROOT / "docs").glob("*.md") for name in re.findall(r"TASKHUB_([A-Z_]+)", page.read_text())
    }
    code = "from taskhub.cli import project; project.setup(); from taskhub.cli.setting_names import *; print(*known())"
    assert named - set(folder.call("-c", code, program=(sys.executable,)).stdout.split()) == {"MAX_RETRY"}


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_the_doctor_asks_for_a_mail_server_only_once_mail_is_sent(database, folder):
    call = partial(folder.call, TASKHUB_DATABASE_URL=database.database_url)
    assert "TASKHUB_EMAIL_URL" not in call("doctor", code=Exit.FAILED).stdout
    call("submit", "email", "ann@example.com")
    assert "TASKHUB_EMAIL_URL" in call("doctor", code=Exit.FAILED).stdout


def test_a_new_home_folder_stays_out_of_git_and_an_old_one_is_left_alone(folder):
    folder.call("stats", code=Exit.MISCONFIGURED)
    assert (folder.folder / ".taskhub" / ".gitignore").read_text() == "*\n"
    folder.call("stats", code=Exit.MISCONFIGURED, TASKHUB_HOME=".")
    assert not (folder.folder / ".gitignore").exists()


def test_env_is_read_under_an_ascii_locale(folder):
    (folder.folder / ".env").write_text("GREETING=grüß", encoding="utf-8")
    done = folder.call("stats", code=Exit.MISCONFIGURED, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "Run `taskhub migrate`" in done.stderr


def test_a_send_before_the_first_migration_says_to_migrate(database):
    db.execute("ALTER TABLE taskhub_task RENAME TO aside")
    try:
        single, many = partial(add.apply_async, (1, 2), countdown=1), partial(add.delay_many, [(1, 2), (3, 4)])
        for send in (single, many, group([add.s(1, 2)]).delay, chord([add.s(1, 2)], add.si(3, 4)).delay):
            with pytest.raises(DatabaseError, match="Run `taskhub migrate`"):
                send()
    finally:
        db.execute("ALTER TABLE aside RENAME TO taskhub_task")


def test_times_are_seconds_or_spans(sqlite, direct):
    for given, seconds in (("5m", 300), ("90.5", 90.5)):
        task = Task.objects.get(id=direct("submit", "echo", "--delay", given, "--timeout", "30s").stdout.strip())
        assert (task.run_at - task.created_at).total_seconds() == pytest.approx(seconds, abs=10)
    assert "such as 30s" in direct("submit", "echo", "--delay", "soon", code=Exit.REFUSED).stderr
    direct("key", "rotate", direct("key", "create").stdout[:11], "--grace", "1h")
    old = ApiKey.objects.earliest("id")
    assert (old.expires_at - old.created_at).total_seconds() == pytest.approx(3600, abs=60)
