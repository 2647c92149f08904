"""The mixed load, and the client that keeps submitting and cancelling it through every outage."""

import heapq
import queue
import threading
import time
from datetime import timedelta
from typing import NamedTuple

from django.db import connections

from taskhub import clock
from taskhub.celery import submissions
from taskhub.store import db, transitions

# Slow tasks have a tenant of their own, so that the other's are measured as short and travel in bundles.
QUICK, SLOW = "default", "slow"


class Kind(NamedTuple):
    name: str
    weight: float
    type: str
    payload: dict = {}
    options: dict = {}
    tenant: str = QUICK
    ends: tuple[str, ...] = ("succeeded",)  # besides `dead`, where faults used up its retries
    cancelled: bool = False


_FOR_EVER = {"until": "never"}
_STUBBORN = {"until": "never", "stubborn": True}
_TIMED = {"timeout": 0.2, "maxRetries": 1}

MIX = [
    Kind("plain", 42, "faults.work"),
    Kind("repeatable", 30, "faults.repeatable"),
    Kind("atomic", 8, "faults.atomic"),
    Kind("no retries", 6, "faults.once"),
    Kind("stock Celery", 3, "faults.stock"),
    Kind("slow", 1.5, "faults.work", {"seconds": 0.2}, tenant=SLOW),
    Kind("slow, no retries", 0.5, "faults.once", {"seconds": 0.2}, tenant=SLOW),
    Kind("slow, atomic", 0.5, "faults.atomic", {"seconds": 0.05}, tenant=SLOW),
    Kind("slow in a bundle", 0.05, "faults.work", {"seconds": 0.6}),
    Kind("slow in a repeatable bundle", 0.05, "faults.repeatable", {"seconds": 0.8}),
    Kind("urgent", 1, "faults.work", options={"priority": 9}),
    Kind("delayed", 1, "faults.work", options={"delay": 2}),
    Kind("expiring", 0.5, "faults.work", options={"expiresAt": 0.3}, ends=("succeeded", "expired")),
    Kind("flaky", 2, "faults.work", {"fails": 1}),
    Kind("flaky, atomic", 1, "faults.atomic", {"fails": 1}),
    Kind("flaky, repeatable", 0.5, "faults.repeatable", {"fails": 1}),
    Kind("failing", 0.3, "faults.work", {"fails": 99}, ends=("dead",)),
    Kind("crashing", 0.15, "faults.work", {"crashes": 1}),
    Kind("crashing, atomic", 0.15, "faults.atomic", {"crashes": 1}),
    Kind("crashing, repeatable", 0.1, "faults.repeatable", {"crashes": 1}),
    Kind("crashing, no retries", 0.1, "faults.once", {"crashes": 1}, ends=("dead",)),
    Kind("poison", 0.05, "faults.work", {"crashes": 99}, ends=("dead",)),
    Kind("timing out", 0.15, "faults.work", _FOR_EVER, _TIMED, SLOW, ("dead",)),
    Kind("timing out, stubborn", 0.05, "faults.work", _STUBBORN, _TIMED, SLOW, ("dead",)),
    Kind("cancelled in a race", 1, "faults.work", ends=("succeeded", "cancelled"), cancelled=True),
    Kind("cancelled, atomic", 0.3, "faults.atomic", ends=("succeeded", "cancelled"), cancelled=True),
    Kind("cancelled", 0.2, "faults.work", _FOR_EVER, {}, SLOW, ("cancelled",), True),
    Kind("cancelled, stubborn", 0.05, "faults.work", _STUBBORN, {}, SLOW, ("cancelled",), True),
]


def draw(random, count):
    """Every kind at least once, if there is room, in random order."""
    kinds = (MIX + random.choices(MIX, [kind.weight for kind in MIX], k=count))[:count]
    random.shuffle(kinds)
    return kinds


def held(gate, atomic):
    """Tasks that run until a gate opens, so that a fault is sure to strike running work."""
    types = ["faults.work", "faults.once", "faults.repeatable", "faults.atomic" if atomic else "faults.stock"]
    return [Kind("held", 0, name, {"until": gate}, {"priority": 10}, SLOW) for name in types]


class Client(threading.Thread):
    """`accepted` holds each task whose submit returned. A submit that failed is repeated under the same key."""

    def __init__(self, random):
        super().__init__(daemon=True)
        self.accepted = {}
        self.error = None
        self._random, self._batches, self._cancels, self._sent = random, queue.SimpleQueue(), [], 0

    def submit(self, kinds, pause=0.0):
        self._batches.put((kinds, pause))

    def finish(self, timeout):
        self._batches.put(None)
        self.join(timeout)
        if self.error or self.is_alive():
            raise RuntimeError("The client could not submit everything.") from self.error

    def run(self):
        try:
            more = True
            while more or self._cancels:
                while self._cancels and self._cancels[0][0] < time.monotonic():
                    db.persistently(transitions.cancel, [heapq.heappop(self._cancels)[1]], "chaos")
                try:
                    batch = self._batches.get(timeout=0.02)
                except queue.Empty:
                    continue
                if more := batch is not None:
                    self._send(*batch)
        except Exception as error:
            self.error = error
        finally:
            connections.close_all()

    def _send(self, kinds, pause):
        def attempt():
            return transitions.submit([_prepare(kind, f"key-{self._sent + n}") for n, kind in enumerate(kinds)])

        for kind, submitted in zip(kinds, db.persistently(attempt), strict=True):
            self.accepted[submitted.id] = kind
            if kind.cancelled:
                wait = self._random.choice([0, 0.05, 0.3, 1.5])
                heapq.heappush(self._cancels, (time.monotonic() + wait, submitted.id))
        self._sent += len(kinds)
        time.sleep(pause)


def _prepare(kind, key):
    submission = {"type": kind.type, "payload": kind.payload, "idempotencyKey": key, **kind.options}
    if "expiresAt" in submission:
        submission["expiresAt"] = clock.utcnow() + timedelta(seconds=submission["expiresAt"])
    return submissions.prepare(submission, kind.tenant, "chaos", public_only=False)
