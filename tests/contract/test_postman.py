import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.builtin.receivers import mail_server
from tests.harness.cluster import ROOT
from tests.harness.stacks import require
from tests.servers import wait_for

NEWMAN = "6.2.2"


@pytest.fixture(scope="module")
def newman():
    require(not shutil.which("npm") and "npm is missing: apt-get install npm")
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "taskhub-tests", f"newman-{NEWMAN}")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", f"newman@{NEWMAN}"]
            installed = subprocess.run(install, capture_output=True, text=True)
            require(installed.returncode and f"npm could not install newman: {installed.stderr[-1000:]}")
            (folder / "installed").touch()
    return folder / "node_modules/.bin/newman"


def test_every_request_of_the_collection_runs_and_passes_its_checks(newman, rabbitmq, owner, operator, tmp_path):
    collection, report = ROOT / "api/taskhub.postman_collection.json", tmp_path / "report.json"
    with mail_server() as mailbox:
        rabbitmq.env["TASKHUB_EMAIL_URL"] = f"smtp://{mailbox.address}"
        url = rabbitmq.api().url
        rabbitmq.run()
        wait_for(lambda: owner.at(url).get("/health").json()["status"] == "ok", "good health")
        command = [newman, "run", collection, "--environment", ROOT / "api/taskhub.postman_environment.json"]
        command += ["--reporters", "cli,json", "--reporter-json-export", report]
        for name, value in {"baseUrl": url, "apiKey": owner.key, "operatorKey": operator.key}.items():
            command += ["--env-var", f"{name}={value}"]
        run = subprocess.run(command, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    ran = [execution["item"]["name"] for execution in json.loads(report.read_text())["run"]["executions"]]
    assert set(ran) == {
        item["name"] for folder in json.loads(collection.read_text())["item"] for item in folder["item"]
    }
    assert ran.count("Submit until refused") >= 11
    assert [message["Subject"] for message in mailbox.accepted] == ["Welcome"]
