"""The project in `host/`, as real processes: on stock Celery, or with the two lines and the installed wheel."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.harness.cluster import ROOT
from tests.servers import Process, wait_for

PROJECT = Path(__file__).parent / "host"


def install_wheel(folder):
    """Build the wheel, and unpack it where a host finds it before the repository."""
    install = ["-m", "uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", folder]
    subprocess.run([sys.executable, *install, "--reinstall", ROOT], check=True)
    return folder


class Host:
    def __init__(self, folder, wheel, **settings):
        """Without a `wheel`, it is on stock Celery."""
        self.folder, self.wheel, self.processes = folder, wheel, []
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("TASKHUB_", "DJANGO_"))}
        self.env |= {"HOST_FOLDER": str(folder), "HOST_SETTINGS": json.dumps(settings), "C_FORCE_ROOT": "1"}
        self.env |= {"HOST_TASKHUB": "yes", "PYTHONPATH": str(wheel)} if wheel else {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill()

    def call(self, *arguments):
        argv = [sys.executable, *arguments]
        return subprocess.run(argv, cwd=PROJECT, env=self.env, capture_output=True, text=True, timeout=220)

    def output(self, *arguments):
        done = self.call(*arguments)
        assert done.returncode == 0, done.stderr + self.logs()
        return done.stdout

    def evaluate(self, code):
        """Run code in the project, and return what it leaves in `answer`."""
        start = "import shop, django, json, tasks; django.setup()\n"
        return json.loads(self.output("-c", f"{start}{code}\nprint(json.dumps(answer))").splitlines()[-1])

    def start(self, *arguments):
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process([sys.executable, *arguments], log, env=self.env, cwd=PROJECT))
        return self.processes[-1]

    def worker(self, *options, app="shop"):
        process = self.start("-m", "celery", "-A", app, "worker", "-l", "INFO", "--without-mingle", *options)
        wait_for(lambda: " ready." in process.log.read_text() or not process.running, "the worker")
        assert process.running, process.tail()
        return process

    def dispatcher(self):
        return self.start("manage.py", "taskhub", "dispatcher")

    def journal(self):
        path = self.folder / "journal.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def logs(self):
        return "\n".join(f"--- {process.log}\n{process.tail()}" for process in self.processes)
