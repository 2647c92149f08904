"""The leader's periodic duties, taken in turn on one thread. Each call of a duty does a small, bounded batch."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.dispatcher.service import Service
from taskhub.store import db

log = logging.getLogger(__name__)


class Duty(NamedTuple):
    run: Callable[[Leadership], bool]  # returns whether there is more to do at once
    every_seconds: float


class Upkeep(Service):
    def __init__(self, leadership: Leadership, stopping: threading.Event, duties: Sequence[Duty]) -> None:
        super().__init__(leadership, stopping)
        self._due = dict.fromkeys(duties, 0.0)

    def step(self) -> float:
        if self.leadership.epoch is None:
            return 0.5
        duty = min(self._due, key=self._due.__getitem__)
        started = time.monotonic()
        if self._due[duty] > started:
            return min(1, self._due[duty] - started)
        self._due[duty] = started + min(duty.every_seconds, 5)
        try:
            more = duty.run(self.leadership)
        except (Deposed, *db.UNAVAILABLE):
            raise
        except Exception:
            log.exception("The duty %s failed; the others go on.", duty.run.__name__)
            return 0
        # With more to do, rest as long as the batch took, which leaves the database to the tasks half the time.
        ended = time.monotonic()
        self._due[duty] = ended + (ended - started if more else duty.every_seconds)
        return 0
