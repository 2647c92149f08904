"""A running `taskhub dev`, as its user sees it."""

import json
import re
import shlex
import sys

import psutil
import requests

from tests.servers import Process, free_port, wait_for

FIVE_LINES = """from taskhub import task

@task(name="add", public=True)
def add(a: float, b: float) -> float:
    return a + b
"""


class Dev:
    def __init__(self, folder, *options, program=(sys.executable, "-m", "taskhub")):
        self.port = free_port()
        log = folder.folder / f"dev-{self.port}.log"
        self.process = Process(
            [*program, "dev", "--port", str(self.port), *options], log, env=folder.env, cwd=folder.folder
        )
        folder.processes.append(self.process)
        wait_for(lambda: "curl " in log.read_text() or not self.process.running, "taskhub dev to start", 120)
        text = log.read_text()
        assert self.process.running, text
        self.curl = shlex.split(re.search(r"curl .*", text)[0])
        self.login = re.search(r"Login +(\S+) / (\S+)", text).groups()
        self.family = psutil.Process(self.process.pid).children(recursive=True)

    def follow_the_curl_line(self):
        """Make the request that it describes, and return the task's result."""
        _, url, _, first, _, second, _, body = self.curl
        headers = dict(header.split(": ") for header in (first, second))
        task = requests.post(url, body, headers=headers, timeout=60).json()
        assert task["type"] == json.loads(body)["type"]
        return requests.get(f"{url}/{task['id']}/result?wait=60", headers=headers, timeout=90).json()

    def survivors(self):
        return [each for each in self.family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
