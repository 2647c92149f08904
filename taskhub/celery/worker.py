"""What taskhub adds to a Celery worker: its settings, its queues, and the threads that supervise its children."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from celery import bootsteps, signals
from celery.worker import state

from taskhub import conf
from taskhub.broker import topology
from taskhub.celery import connections, types
from taskhub.celery.forksafe import DatabaseGuard, Guard
from taskhub.celery.heartbeat import Heartbeat
from taskhub.celery.runner import Host
from taskhub.celery.watcher import Watcher

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1


class Supervision(bootsteps.StartStopStep):  # type: ignore[misc]
    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        app = worker.app
        self.worker, self.consuming = worker, False
        # Time limits are enforced for each task, not by the pool for each message.
        self._limits = (worker.soft_time_limit, worker.time_limit)
        worker.soft_time_limit = worker.time_limit = None
        worker.prefetch_multiplier = worker.worker_lost_wait = 1
        if worker.autoscaler_cls == "celery.worker.autoscale:Autoscaler":
            worker.autoscaler_cls = "taskhub.celery.autoscaler:Autoscaler"
        app.conf.update(
            broker_channel_error_retry=True,
            broker_connection_retry=True,
            broker_connection_retry_on_startup=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_prefetch_count_reduction=False,
        )
        app.steps["consumer"].add(_Consuming)
        app.taskhub_supervision = self
        connections.keep_open(app)

        known = types.of_app(app)
        self._watcher = Watcher(Path(tempfile.gettempdir(), f"taskhub-{os.urandom(8).hex()}"), self._exit_code)
        advertised = {name: kind.advertised() for name, kind in known.items()}
        queues = _consume_work_queues(worker, known)
        self.heartbeat = Heartbeat(worker.hostname, queues, advertised, self._watcher, self._capacity)
        self._children: dict[int, Any] = {}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._database = DatabaseGuard()

    def host(self) -> Host:
        return Host(
            self.heartbeat.worker_id, self.worker.hostname, os.getpid(), str(self._watcher.folder), *self._limits
        )

    def start(self, worker: Any) -> None:
        self._watcher.folder.mkdir(mode=0o700)
        # Not in `stop`, which may come before the pool has finished its tasks.
        signals.worker_shutdown.connect(self._finish, weak=False)
        for guard, step in ((Guard(), self._watch), (self._database, self.heartbeat.beat)):
            self._threads.append(threading.Thread(target=self._repeat, args=(guard, step), daemon=True))
            self._threads[-1].start()

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        # Celery looks for dead children every five seconds, and their messages hold a slot until then.
        if hasattr(worker.pool, "maintain_pool"):
            hub.call_repeatedly(0.5, worker.pool.maintain_pool)

    def terminate(self, worker: Any) -> None:
        self._watcher.kill_all()
        self._finish()

    def _finish(self, **_: Any) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            for thread in self._threads:
                thread.join(5)
            # In a thread, so that a database that does not answer cannot hold up the exit.
            last = threading.Thread(target=self._database.run, args=(self.heartbeat.end,), daemon=True)
            last.start()
            last.join(5)
            shutil.rmtree(self._watcher.folder, ignore_errors=True)

    def _repeat(self, guard: Guard, step: Callable[[], None]) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                guard.run(step)
            except Exception:
                log.exception("Supervision failed, and goes on.")
                self._stopping.wait(1)

    def _watch(self) -> None:
        children = {child.pid: child for child in getattr(getattr(self.worker.pool, "_pool", None), "_pool", ())}
        self._children |= children
        self._watcher.look()
        self._children = children

    def _exit_code(self, pid: int) -> int | None:
        return getattr(self._children.get(pid), "exitcode", None)

    def _capacity(self) -> tuple[int, int, bool]:
        worker = self.worker
        try:
            processes = worker.pool.num_processes
        except AttributeError:  # not started, or stopped
            processes = 0
        slots = worker.autoscaler.max_concurrency if worker.autoscaler else processes
        return slots, processes, self.consuming and state.should_stop is None


def _consume_work_queues(worker: Any, known: dict[str, types.TaskType]) -> list[str]:
    """Consume taskhub's queues in place of those that the worker was given, and return the names that users know."""
    queues = worker.app.amqp.queues
    names = set(queues.consume_from)
    if queues._consume_from is None:  # no -Q
        names |= {kind.declared.queue for kind in known.values() if kind.declared.queue} | set(conf.settings().queues)
    queues.select([queues.add(topology.work_queue(name)).name for name in names])
    return sorted(names)


class _Consuming(bootsteps.StartStopStep):  # type: ignore[misc]
    """Tells the supervision whether the worker is taking messages."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        consumer.ensure_connected = _connect

    def start(self, consumer: Any) -> None:
        consumer.app.taskhub_supervision.consuming = True

    def stop(self, consumer: Any) -> None:
        consumer.app.taskhub_supervision.consuming = False

    shutdown = stop


def _connect(connection: Any) -> Any:
    """Connect, trying for ever and often. Celery's pauses grow to half a minute."""

    def complain(error: Exception, _interval: float) -> None:
        log.warning("Cannot reach the broker at %s (%s); trying again.", connection.as_uri(), error)

    pauses = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 2}
    connection.ensure_connection(complain, None, callback=state.maybe_shutdown, **pauses)
    # Prefetch for each consumer, as on RabbitMQ 4, whatever the broker's version.
    connection.transport.qos_semantics_matches_spec = lambda _: True
    return connection
