"""A taskhub installation of real processes, around a database that the test's own process also uses."""

import os
import sys
from pathlib import Path

from kombu import Connection

from taskhub.broker import filesystem
from taskhub.models import FINISHED, Task
from taskhub.store import audit, leases
from tests.harness import databases, ledger
from tests.servers import Process, free_port, is_listening, wait_for

ROOT = Path(__file__).parents[2]


class Cluster:
    def __init__(self, folder, database_url, broker_url=None):
        self.folder, self.database_url, self.broker_url = folder, database_url, broker_url
        self.processes = []
        self.env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.env |= {
            "TASKHUB_HOME": str(folder / "home"),
            "TASKHUB_DATABASE_URL": database_url,
            "TASKHUB_BROKER_URL": broker_url or "",
            "LEDGER_FOLDER": str(folder),
            "PYTHONPATH": str(ROOT),
        }

    def activate(self):
        """Make `.delay()` and the models in this process use this cluster's database."""
        databases.use(self.database_url)

    def start(self, command, *arguments, **env):
        log = self.folder / f"{len(self.processes)}-{command}.log"
        argv = [sys.executable, "-m", "taskhub", command, *arguments]
        self.processes.append(Process(argv, log, env=self.env | env, cwd=self.folder))
        return self.processes[-1]

    def dispatcher(self, **env):
        """Start a dispatcher, and wait until one leads."""
        process = self.start("dispatcher", **env)
        wait_for(leases.live_leader, "a leading dispatcher")
        return process

    def worker(self, *options, slots=2, **env):
        """Start a worker, and wait until it takes messages."""
        name = f"worker{len(self.processes)}@test"
        process = self.start("worker", "-n", name, "-c", str(slots), *options, **env)
        process.name = name
        wait_for(lambda: any(w.name == name and w.consuming for w in leases.live_workers()), f"{name} to consume")
        return process

    def api(self, **env):
        """Start the HTTP service, and return its process, whose `url` is where it answers."""
        port = free_port()
        process = self.start("serve", "--bind", f"127.0.0.1:{port}", **env)
        process.url = f"http://127.0.0.1:{port}"
        wait_for(lambda: is_listening(port), "the API to listen")
        return process

    def run(self, *options, slots=2):
        """Start a dispatcher and a worker."""
        self.start("dispatcher")
        worker = self.worker(*options, slots=slots)
        wait_for(leases.live_leader, "a leading dispatcher")
        return worker

    def broker(self):
        if self.broker_url:
            return Connection(self.broker_url)
        options = filesystem.options(self.folder / "home" / "broker")
        return Connection(transport=filesystem.TRANSPORT, transport_options=options)

    def wait(self, task, *statuses, timeout=60):
        """Wait until a task (an id or an AsyncResult) is finished, or has one of `statuses`. Returns its row."""
        task_id, statuses = getattr(task, "id", task), statuses or FINISHED
        rows = Task.objects.filter(id=task_id, status__in=statuses)
        return wait_for(rows.first, f"task {task_id} to be {' or '.join(statuses)}", timeout)

    def drain(self, timeout=90):
        wait_for(lambda: not Task.objects.exclude(status__in=FINISHED).exists(), "every task to finish", timeout)

    def story(self, task):
        return [line.event for line in audit.events(Task.objects.get(id=getattr(task, "id", task)))]

    def ledger(self, what=None, task=None):
        task_id = getattr(task, "id", task)
        return [e for e in ledger.read(self.folder) if what in (None, e.what) and task_id in (None, e.task)]

    def open_gate(self, name):
        ledger.gate(self.folder, name).touch()

    def logs(self):
        return "\n".join(f"--- {path.name}\n{path.read_text()[-4000:]}" for path in sorted(self.folder.glob("*.log")))

    def close(self):
        for process in self.processes:
            process.kill()
