"""The shape of each of the dispatcher's threads: repeat one step, survive any error, stop when told."""

import logging
import threading
import time

from django.db import connections

from taskhub import conf
from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.pulse import Pulse
from taskhub.store import db, deadlines

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 20


class Service(threading.Thread):
    uses_database = True

    def __init__(self, leadership: Leadership, stopping: threading.Event) -> None:
        super().__init__(name=type(self).__name__, daemon=True)
        self.leadership, self.stopping = leadership, stopping
        self._complaint = ""
        self._bounded_at = 0.0

    def step(self) -> float:
        """Do a bounded piece of work, and return the seconds to pause."""
        raise NotImplementedError

    def recover(self) -> None:
        """Drop whatever an error may have left wrong."""

    def close(self) -> None:
        self.recover()

    def run(self) -> None:
        if self.uses_database:
            connections[conf.settings().database] = deadlines.new_connection(_ANSWER_SECONDS)
        pulse, pause = Pulse("dispatcher"), 0.0
        pulse.beat("It is starting.")
        while not self.stopping.wait(pause):
            pause = self._guarded_step()
            pulse.beat(self._complaint and f"{self.name} failed: {self._complaint}")
        pulse.close()
        try:
            self.close()
        except Exception as error:
            log.warning("%s did not close cleanly: %s", self.name, error)
        connections.close_all()

    def _guarded_step(self) -> float:
        try:
            if self.uses_database:
                self._bound_connection()
            pause = self.step()
        except Deposed:
            self.recover()
            return 0.2
        except Exception as error:
            if repr(error) != self._complaint:
                self._complaint = repr(error)
                expected = isinstance(error, (*db.UNAVAILABLE, OSError)) or not self.uses_database
                log.warning("%s failed, and keeps trying: %r", self.name, error, exc_info=not expected)
            if self.uses_database:
                db.reconnect()
            self.recover()
            return 0.5
        if self._complaint:
            self._complaint = ""
            log.info("%s works again.", self.name)
        return pause

    def _bound_connection(self) -> None:
        """If this process freezes inside a transaction, the server frees its locks in time for a takeover."""
        idle_seconds = conf.settings().leader_lease_seconds
        # Repeated, so that the server does not take a thread with nothing to do for a frozen one.
        if db.connection().connection is None or time.monotonic() - self._bounded_at > idle_seconds / 4:
            db.set_deadlines(lock_seconds=2, idle_seconds=idle_seconds)
            self._bounded_at = time.monotonic()
