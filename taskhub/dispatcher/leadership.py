"""The dispatcher's lease. Any number of dispatchers may run; the one that holds it works, and the others stand by."""

import logging
import os
import socket
import time
from collections.abc import Callable
from typing import TypeVar

from taskhub import conf
from taskhub.store import db, leases

log = logging.getLogger(__name__)

T = TypeVar("T")


class Deposed(Exception):
    """This dispatcher does not lead."""


class Leadership:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.epoch: int | None = None
        self._renewed_at = 0.0
        self._steady_since = 0.0
        self._told_broker_up = False

    def maintain(self, broker_up: bool) -> bool:
        """Take or renew the lease when it is time to, and say whether this dispatcher leads."""
        started, settings = time.monotonic(), conf.settings()
        if self.epoch is None:
            self.epoch = leases.take_lead(self.name)
            if self.epoch is None:
                return False
            log.info("Dispatcher %s leads.", self.name)
            self.falter()
        elif started - self._renewed_at < settings.leader_lease_seconds / 6 and broker_up == self._told_broker_up:
            return True
        if not leases.renew_lead(self.epoch, broker_up):
            log.warning("Another dispatcher took over; standing by.")
            self.epoch = None
            return False
        if self._stalled():
            self.falter()
        self._renewed_at, self._told_broker_up = time.monotonic(), broker_up
        return True

    def _stalled(self) -> bool:
        return time.monotonic() - self._renewed_at > max(1, conf.settings().lease_seconds / 3)

    def falter(self) -> None:
        """Note trouble: whatever kept this dispatcher from the database may have kept workers from it too."""
        self._steady_since = time.monotonic()

    def may_end_leases(self) -> bool:
        """Whether every healthy worker has had a full lease in which to renew its own."""
        return not self._stalled() and time.monotonic() - self._steady_since > conf.settings().lease_seconds

    def transaction(self, work: Callable[[], T]) -> T:
        """Do `work` in a transaction that no takeover can overlap. No broker I/O belongs in it."""

        @db.transactional
        def fenced() -> T:
            if self.epoch is None or not leases.holds_lead(self.epoch):
                raise Deposed
            return work()

        return fenced()

    def resign(self) -> None:
        epoch, self.epoch = self.epoch, None
        if epoch is not None:
            leases.resign(epoch)
