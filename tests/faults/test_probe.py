import signal
import subprocess
import sys

import pytest

from tests.faults.support import on_embedded
from tests.servers import free_port, wait_for

pytestmark = on_embedded


@pytest.fixture
def probe(cluster, tmp_path):
    """The cluster's processes get a temporary folder of their own, as in a container."""
    cluster.env["TMPDIR"] = str(tmp_path)

    def run(*options, python=()):
        command = [sys.executable, *python, "-m", "taskhub", "probe", *options]
        done = subprocess.run(command, env=cluster.env, cwd=cluster.folder, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_probe_loads_neither_django_nor_celery(probe):
    code, output = probe(python=("-X", "importtime"))
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert (code, "No worker or dispatcher is running" in output) == (1, True)
    assert "click" in imported
    assert not imported & {"django", "celery", "kombu", "pydantic"}


@pytest.mark.parametrize("role", ["worker", "dispatcher"])
def test_the_probe_follows_a_process_through_a_freeze_to_its_death(cluster, probe, role):
    process = getattr(cluster, role)()
    wait_for(lambda: probe("--ready") == (0, "ready\n"), "readiness")
    process.signal_all(signal.SIGSTOP)
    wait_for(lambda: f"The {role} (pid {process.pid}) has shown no sign" in probe("--within", "1")[1], "the silence")
    process.kill()
    wait_for(lambda: "No worker or dispatcher is running" in probe()[1], "the death")


@pytest.mark.parametrize("role", ["worker", "dispatcher"])
def test_without_its_broker_a_process_is_alive_but_not_ready_and_can_be_stopped(cluster, probe, role, tmp_path):
    process = cluster.start(role, TASKHUB_BROKER_URL=f"amqp://127.0.0.1:{free_port()}/")
    words = {"worker": "not connected to the broker", "dispatcher": "Courier failed"}[role]
    wait_for(lambda: words in probe("--ready")[1], "the broker to be missed")
    assert probe() == (0, "alive\n")
    process.stop()
    assert not list(tmp_path.glob("taskhub-*"))
