"""What taskhub adds to a Celery worker: its settings, its queues, and the threads that supervise its children."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from celery import bootsteps, signals
from celery.worker import state

from taskhub import conf
from taskhub.broker import RUN, topology
from taskhub.celery import connections, types
from taskhub.celery.consuming import Consuming, Link
from taskhub.celery.forksafe import DatabaseGuard, Guard
from taskhub.celery.heartbeat import Heartbeat
from taskhub.celery.runner import Host
from taskhub.celery.watcher import Watcher
from taskhub.pulse import Pulse

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_GOODBYE_SECONDS = 5


class Supervision(bootsteps.StartStopStep):  # type: ignore[misc]
    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        app = worker.app
        self.worker, self.link = worker, Link()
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
        app.steps["consumer"].add(Consuming)
        app.taskhub_supervision = self
        connections.keep_open(app)

        known = types.of_app(app)
        self._pulse = Pulse("worker")
        self._watcher = Watcher(self._pulse.folder, self._exit_code)
        alone = {"alone": True} if worker.max_tasks_per_child else {}  # the pool counts messages, not tasks
        advertised = {name: kind.advertised() | alone for name, kind in known.items()}
        queues = _consume_work_queues(worker, known)
        self.heartbeat = Heartbeat(worker.hostname, queues, advertised, self._watcher, self._capacity)
        self._children: dict[int, Any] = {}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._database = DatabaseGuard()
        self._needed_at = time.monotonic()
        gc.freeze()  # a full collection in a child would walk all of Django, and copy the pages that it shares

    def host(self) -> Host:
        return Host(
            self.heartbeat.worker_id, self.worker.hostname, os.getpid(), str(self._watcher.folder), *self._limits
        )

    def start(self, worker: Any) -> None:
        self._pulse.beat("It is starting.")
        self._watcher.folder.mkdir(mode=0o700, exist_ok=True)
        # Not in `stop`, which may come before the pool has finished its tasks.
        signals.worker_shutdown.connect(self._finish, weak=False)
        for guard, step in ((Guard(), self._watch), (self._database, self.heartbeat.beat)):
            self._threads.append(threading.Thread(target=self._repeat, args=(guard, step), daemon=True))
            self._threads[-1].start()

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        hub.call_repeatedly(1, self.link.turn)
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
            self._pulse.close()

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
        if state.should_stop is None or self._watcher.busy or _owes_acks():
            self._needed_at = time.monotonic()
        elif time.monotonic() - self._needed_at > _GOODBYE_SECONDS:
            self.link.cut()  # Celery would wait for ever for a frozen or blocked broker to answer its goodbye
        solo = any(entry.pid == os.getpid() for entry in self._watcher.busy)  # its tasks run in the event loop
        if state.should_stop is not None or solo or not self.link.stuck():
            self._pulse.beat(self._problem())

    def _problem(self) -> str:
        if state.should_stop is not None:
            return "It is stopping."
        if time.monotonic() - self.heartbeat.renewed_at > conf.settings().lease_seconds / 3:
            return "It cannot renew its lease in the database."
        return "" if self.link.consuming else "It is not connected to the broker."

    def _exit_code(self, pid: int) -> int | None:
        return getattr(self._children.get(pid), "exitcode", None)

    def _capacity(self) -> tuple[int, int, bool]:
        worker = self.worker
        try:
            processes = worker.pool.num_processes
        except AttributeError:  # not started, or stopped
            processes = 0
        slots = worker.autoscaler.max_concurrency if worker.autoscaler else processes
        return slots, processes, self.link.consuming and state.should_stop is None


def _owes_acks() -> bool:
    """Whether a plain Celery message is running, which unlike taskhub's own would run again if its ack were lost."""
    return any(request.task.name != RUN for request in state.active_requests.copy())


def _consume_work_queues(worker: Any, known: dict[str, types.TaskType]) -> list[str]:
    """Consume taskhub's queues in place of those that the worker was given, and return the names that users know."""
    queues = worker.app.amqp.queues
    names = set(queues.consume_from)
    if queues._consume_from is None:  # no -Q
        names |= {kind.declared.queue for kind in known.values() if kind.declared.queue} | set(conf.settings().queues)
    queues.select([queues.add(topology.work_queue(name)).name for name in names])
    return sorted(names)
