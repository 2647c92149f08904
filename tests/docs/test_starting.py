"""Follows "Start without Docker" in docs/operations.md."""

import secrets
import shutil

import pytest
from django.contrib.auth import authenticate
from django.db import connection

from tests.harness.cluster import ROOT, Cluster
from tests.harness.http import Client
from tests.harness.manual import blocks, install_commands, run_commands
from tests.servers import MySQL, RabbitMQ, free_port, is_listening, wait_for


@pytest.fixture
def machine(stacks, tmp_path):
    """A folder with a `tasks.py`, a database that has no tables yet, and no setting of taskhub's."""
    machine = Cluster(tmp_path, stacks.server(MySQL).new_database(), stacks.server(RabbitMQ).new_vhost())
    machine.env = {name: value for name, value in machine.env.items() if not name.startswith("TASKHUB_")}
    machine.env["WEB_CONCURRENCY"] = "1"
    shutil.copy(ROOT / "tasks" / "samples.py", tmp_path / "tasks.py")
    install_commands(machine)
    machine.activate()
    yield machine
    machine.close()
    connection.close()


def test_the_settings_and_commands_give_a_service_that_takes_the_printed_key_and_password(machine):
    (_, settings), (_, commands), *_ = blocks("docs/operations.md", "sh")
    for placeholder, value in {
        "mysql://taskhub:PASSWORD@db.internal/taskhub": machine.database_url,
        "amqp://taskhub:PASSWORD@mq.internal/taskhub": machine.broker_url,
        "...": secrets.token_hex(32),
    }.items():
        assert placeholder in settings
        settings = settings.replace(placeholder, value)
    (machine.folder / ".env").write_text(settings)
    port = free_port()
    _, password, key = run_commands(machine, commands.replace("serve", f"serve --bind 127.0.0.1:{port}"))
    wait_for(lambda: is_listening(port), "the API to listen")

    program, host = Client(key.strip(), url=f"http://127.0.0.1:{port}"), {"Host": "tasks.example.com"}
    created = program.post("/api/tasks", {"type": "add", "payload": {"a": 1, "b": 2}}, host)
    assert program.get(f"{created.headers['Location']}/result", host, wait=60).json()["result"] == 3
    assert program.get("/api/tasks", {"Host": "other.example.com"}).status_code == 400
    assert authenticate(username="admin", password=password.strip()).is_staff
