"""The shape of each of the dispatcher's threads: repeat one step, survive any error, stop when told."""

import logging
import threading
import time

from django.db import connections

from taskhub import conf
from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.store import db

log = logging.getLogger(__name__)


class Service(threading.Thread):
    uses_database = True

    def __init__(self, leadership: Leadership, stopping: threading.Event) -> None:
        super().__init__(name=type(self).__name__, daemon=True)
        self.leadership, self.stopping = leadership, stopping
        self.stepped_at = time.monotonic()
        self._complaint = ""

    def step(self) -> float:
        """Do a bounded piece of work, and return the seconds to pause."""
        raise NotImplementedError

    def recover(self) -> None:
        """Drop whatever an error may have left wrong."""

    def close(self) -> None:
        self.recover()

    def run(self) -> None:
        pause = 0.0
        while not self.stopping.wait(pause):
            pause = self._guarded_step()
            self.stepped_at = time.monotonic()
        try:
            self.close()
        except Exception as error:
            log.warning("%s did not close cleanly: %s", self.name, error)
        connections.close_all()

    def _guarded_step(self) -> float:
        try:
            if self.uses_database and db.connection().connection is None:
                # If this process freezes inside a transaction, the server frees its locks in time for a takeover.
                db.set_deadlines(lock_seconds=2, idle_seconds=conf.settings().leader_lease_seconds)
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
