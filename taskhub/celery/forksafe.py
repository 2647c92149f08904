"""Threads and a database connection in a worker's main process, which forks children at any time."""

import logging
import os
import threading
from collections.abc import Callable

from django.db import connections

from taskhub import conf
from taskhub.store import db, deadlines

log = logging.getLogger(__name__)


class Guard:
    """Keeps forks out of a thread's steps. A child would inherit any lock that the step held, and hang on it."""

    # A step this slow is waiting on the network, and holds nothing that a child needs.
    patience: float = 5

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pid = os.getpid()
        self._held = False
        os.register_at_fork(before=self._before_fork, after_in_parent=self._after_fork)

    def run(self, step: Callable[[], None]) -> None:
        with self._lock:
            step()

    def prepare_for_fork(self) -> None:
        pass

    def _before_fork(self) -> None:
        self._held = os.getpid() == self._pid and self._lock.acquire(timeout=self.patience)
        if self._held:
            self.prepare_for_fork()

    def _after_fork(self) -> None:
        if self._held:
            self._held = False
            self._lock.release()


class DatabaseGuard(Guard):
    """Also gives the steps their connection, and sits out the database's absences."""

    def __init__(self) -> None:
        super().__init__()
        self._failing = False
        # Held here so that a child never frees it, which would say goodbye on the parent's socket.
        self._connection = deadlines.new_connection(max(5, round(conf.settings().lease_seconds / 3)))
        self._connection.inc_thread_sharing()
        if self._connection.vendor == "sqlite":
            self.patience = -1

    def run(self, step: Callable[[], None]) -> None:
        connections[self._connection.alias] = self._connection
        super().run(lambda: self._connected(step))

    def _connected(self, step: Callable[[], None]) -> None:
        try:
            if self._connection.connection is None:
                db.set_deadlines(lock_seconds=0.25, idle_seconds=max(10, conf.settings().lease_seconds))
            step()
            self._failing = False
        except db.UNAVAILABLE as error:
            if "locked" not in str(error):  # SQLite, while an atomic task runs
                if not self._failing:
                    log.warning("The database is unavailable (%s); running tasks go on.", error)
                self._failing = True
                db.reconnect()

    def prepare_for_fork(self) -> None:
        # SQLite tracks its file locks per process: a child that inherited a connection would believe that it held them.
        if self._connection.vendor == "sqlite":
            self._connection.close()
            connections.close_all()
