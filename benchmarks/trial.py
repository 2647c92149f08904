"""One contender on a fresh database and vhost, with the processes that it starts."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.contenders import Contender
from benchmarks.probe import Probe
from tests.servers import MySQL, Postgres, Process, RabbitMQ, free_port

ROOT = Path(__file__).resolve().parent.parent
WAIT_SECONDS = 45


class TrialFailed(Exception):
    pass


class Trial:
    def __init__(self, contender: Contender, database: str, broker: str, cleanup: contextlib.ExitStack) -> None:
        self.contender = contender
        self.port = free_port()
        self._database = database
        self._cleanup = cleanup
        self._processes: list[Process] = []
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="taskhub-bench-")))
        self._log = self._folder / "log"
        self.probe = Probe(self._folder / "probe")
        self._app = f"benchmarks.apps.{contender.app}"
        self._names = {"database": database, "broker": broker, "folder": self._folder, "port": self.port}
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._folder),
            "PYTHONPATH": str(ROOT),
            "BENCH_DATABASE_URL": database,
            "BENCH_BROKER_URL": broker,
            "BENCH_PROBE": str(self._folder / "probe"),
        } | {name: self._fill(value) for name, value in contender.env.items()}
        self._popen: dict[str, Any] = {"cwd": self._folder, "env": env}

        self.run(contender.migrate)
        self.start(*contender.services)
        with self._log.open("a") as log:
            client = self._command(f"-m benchmarks.client {self._app} {contender.setup}")
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._client = cleanup.enter_context(subprocess.Popen(client, text=True, **pipes, **self._popen))
        cleanup.callback(self._client.kill)

    def run(self, command: str) -> str:
        done = subprocess.run(self._command(command), capture_output=True, text=True, check=False, **self._popen)
        if done.returncode:
            raise TrialFailed(f"`python {command}` failed:\n{done.stderr[-3000:]}")
        return str(done.stdout).strip()

    def start(self, *commands: str) -> None:
        for command in commands:
            process = Process(self._command(command), self._log, **self._popen)
            self._processes.append(self._cleanup.enter_context(process))

    def ask(self, method: str, *arguments: int) -> Any:
        """Call a method of `benchmarks.client.Client`."""
        assert self._client.stdin and self._client.stdout
        print(json.dumps([method, *arguments]), file=self._client.stdin, flush=True)
        if not (answer := self._client.stdout.readline()):
            raise self.failure(f"the client ended during {method}")
        return json.loads(answer)

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Look every 5 ms, which is often enough to time the end of a drain. Give up if a process ends."""
        deadline = time.monotonic() + WAIT_SECONDS
        while all(each.running for each in self._processes):
            if condition():
                return
            if time.monotonic() > deadline:
                raise self.failure(f"timed out waiting for {what}")
            time.sleep(0.005)
        raise self.failure(f"a process ended while waiting for {what}")

    def settle(self) -> None:
        """Wait until the contender's processes have finished starting, or tidying up."""

        def cpu_seconds() -> float:
            roots = [psutil.Process(each.pid) for each in self._processes]
            return sum(sum(each.cpu_times()[:2]) for root in roots for each in [root, *root.children(recursive=True)])

        def is_idle() -> bool:
            with contextlib.suppress(psutil.NoSuchProcess):
                before = cpu_seconds()
                time.sleep(0.2)
                return cpu_seconds() - before < 0.04
            return False

        self.wait(is_idle, "its processes to go idle")

    def update_statistics(self) -> None:
        """Do what autovacuum would have done by now in a system that had been up for more than seconds."""
        if self.contender.database is Postgres:
            import psycopg

            with psycopg.connect(self._database, autocommit=True) as connection:
                connection.execute("ANALYZE")

    def failure(self, message: str) -> TrialFailed:
        return TrialFailed(f"{message}. The end of its log:\n{self._log.read_text(errors='replace')[-3000:]}")

    def _fill(self, text: str) -> str:
        return text.format(app=self._app, **self._names)

    def _command(self, command: str) -> list[str]:
        return [str(self.contender.python), *map(self._fill, command.split())]


@contextlib.contextmanager
def fresh_trial(contender: Contender, database: MySQL | Postgres, broker: RabbitMQ) -> Iterator[Trial]:
    url = database.new_database()
    with contextlib.ExitStack() as cleanup:
        # Dropped afterwards, or its vacuuming and purging would fall into the next trial.
        cleanup.callback(database.query, f"DROP DATABASE {url.rpartition('/')[2]}")
        cleanup.callback(database.drop_connections)
        yield Trial(contender, url, broker.new_vhost(), cleanup)
