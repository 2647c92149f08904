"""The faults. Each strikes, lasts a bounded time and ends. Only a process that a fault ended is started again."""

import os
import shutil
import signal
import time
from contextlib import contextmanager, suppress

import psutil

from taskhub.models import Task, Worker
from taskhub.store import db, leases
from tests.servers import wait_for

WORKERS, SLOTS, DISPATCHERS = 2, 4, 2
LEASE_SECONDS = 3

ON_PROCESSES = (
    "kill_child",
    "kill_worker",
    "kill_worker_parent",
    "freeze_worker",
    "freeze_worker_parent",
    "replace_worker",
    "kill_dispatcher",
    "freeze_dispatcher",
    "wipe_broker",
)
ON_SERVERS = (
    "restart_broker",
    "alarm_broker",
    "freeze_broker",
    "kill_database",
    "drop_database_connections",
    "freeze_database",
)


def briefly(condition, seconds):
    """Wait for something that an earlier fault may have made impossible."""
    with suppress(AssertionError):
        return wait_for(condition, "", seconds)


class Fleet:
    """The processes and servers under test. A fault takes a ledger entry of a running task, and opens its gate."""

    def __init__(self, cluster, database, broker, random):
        self.cluster, self.database, self.broker, self.random = cluster, database, broker, random
        self.dispatchers = [cluster.start("dispatcher") for _ in range(DISPATCHERS)]
        self.workers = [cluster.worker(slots=SLOTS) for _ in range(WORKERS)]

    def kill_child(self, running, release):
        worker = self._worker_of(running)
        children = psutil.Process(worker.pid).children()
        busy = [child for child in children if running and child.pid == running.pid]
        for child in {*busy, *self.random.sample(children, min(1, len(children)))}:
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def kill_worker(self, running, release):
        with self._replacing(self._worker_of(running)) as worker:
            worker.kill()

    def kill_worker_parent(self, running, release):
        with self._replacing(self._worker_of(running)) as worker:
            os.kill(worker.pid, signal.SIGKILL)

    def replace_worker(self, running, release):
        with self._replacing(self._worker_of(running)) as worker:
            os.killpg(worker.pid, signal.SIGTERM)
            self._last(0.2, 1)
            release()
            wait_for(lambda: not worker.running, "a worker to stop after SIGTERM", 120)

    def freeze_worker(self, running, release):
        worker = self._worker_of(running)
        worker.signal_all(signal.SIGSTOP)
        self._until_rescued(worker)
        release()
        worker.signal_all(signal.SIGCONT)

    def freeze_worker_parent(self, running, release):
        """Its children go on, and try to record attempts that have been given to others."""
        worker = self._worker_of(running)
        os.kill(worker.pid, signal.SIGSTOP)
        self._until_rescued(worker)
        release()
        briefly(lambda: any(e.attempt == running.attempt for e in self.cluster.ledger("end", running.task)), 5)
        self._last(0.5, 1)
        os.kill(worker.pid, signal.SIGCONT)

    def kill_dispatcher(self, running, release):
        leader = self._leader()
        leader.kill()
        self.dispatchers[self.dispatchers.index(leader)] = self.cluster.start("dispatcher")

    def freeze_dispatcher(self, running, release):
        leader = self._leader()
        leader.signal_all(signal.SIGSTOP)
        release()
        briefly(lambda: not leases.live_leader().name.endswith(f":{leader.pid}"), 3 * LEASE_SECONDS)
        self._last(0, 0.5)
        leader.signal_all(signal.SIGCONT)

    def wipe_broker(self, running, release):
        if self.broker:
            self.broker.wipe()
        else:
            shutil.rmtree(self.cluster.folder / "home" / "broker" / "queues", ignore_errors=True)

    def restart_broker(self, running, release):
        self.broker.restart()

    def alarm_broker(self, running, release):
        self.broker.set_alarm(True)
        release()
        self._last(1, 4)
        self.broker.set_alarm(False)

    def freeze_broker(self, running, release):
        self.broker.freeze()
        release()
        self._last(1, 7)
        self.broker.thaw()

    def kill_database(self, running, release):
        self.database.kill()
        release()
        self._last(0, 1.5 * LEASE_SECONDS)
        self.database.start()
        db.reconnect()

    def drop_database_connections(self, running, release):
        for _ in range(3):
            self.database.drop_connections()
            self._last(0.1, 0.4)
            release()
        db.reconnect()

    def freeze_database(self, running, release):
        self.database.freeze()
        release()
        self._last(1, 2.5 * LEASE_SECONDS)
        self.database.thaw()

    def _last(self, shortest, longest):
        time.sleep(self.random.uniform(shortest, longest))

    def _worker_of(self, entry):
        return next((worker for worker in self.workers if entry and worker.name == entry.worker), self.workers[0])

    def _leader(self):
        leader = briefly(leases.live_leader, 3 * LEASE_SECONDS)
        leading = (each for each in self.dispatchers if leader and leader.name.endswith(f":{each.pid}"))
        return next(leading, self.dispatchers[0])

    def _until_rescued(self, worker):
        lease, running = Worker.objects.filter(name=worker.name), Task.objects.filter(status="running")
        briefly(lambda: not lease.exists() and not running.filter(worker=worker.name).exists(), 5 * LEASE_SECONDS)

    @contextmanager
    def _replacing(self, worker):
        yield worker
        self.workers[self.workers.index(worker)] = self.cluster.worker(slots=SLOTS)
