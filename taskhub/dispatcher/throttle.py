"""Pauses, running limits and start rates, applied when tasks are picked, so that held-back work occupies no worker."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterable

from taskhub.store.backlog import InFlight
from taskhub.store.counts import Lane
from taskhub.store.limits import Limit, Scope, scopes

_BURST_SECONDS = 0.05


class Throttle:
    def __init__(self) -> None:
        self.limits: dict[Scope, Limit] = {}
        self._unclaimed: Counter[Scope] = Counter()
        self._messages: Counter[Scope] = Counter()  # each runs one task at a time
        self._next_start: dict[Scope, float] = {}
        self._now = 0.0

    def recount(self, in_flight: Iterable[InFlight]) -> None:
        self._now = time.monotonic()
        self._unclaimed.clear()
        self._messages.clear()
        for message in in_flight:
            for scope, limit in self._applying(message.lane):
                self._unclaimed[scope] += message.unclaimed
                self._messages[scope] += 1
                if limit.rate and message.started_at:
                    # A task that waited in the broker started later than it was sent; the next must keep its distance.
                    started = self._now - (time.time() - message.started_at / 1e6)
                    earliest = min(started, self._now) + 1 / limit.rate - _BURST_SECONDS
                    self._next_start[scope] = max(self._next_start.get(scope, 0), earliest)

    def _applying(self, lane: Lane) -> list[tuple[Scope, Limit]]:
        if not self.limits:
            return []
        return [
            (scope, self.limits[scope]) for scope in scopes(lane.tenant, lane.queue, lane.type) if scope in self.limits
        ]

    def paused(self, lane: Lane) -> bool:
        return any(limit.paused for _, limit in self._applying(lane))

    def limited(self, lane: Lane) -> bool:
        return bool(self._applying(lane))

    def room(self, lane: Lane) -> int:
        """How many more of the lane's tasks may be sent now, in one message."""
        room = sys.maxsize
        for scope, limit in self._applying(lane):
            if limit.paused or (limit.concurrency is not None and self._messages[scope] >= limit.concurrency):
                return 0
            if limit.rate:
                due = math.floor((self._now - self._earliest(scope, limit.rate)) * limit.rate + 1e-6) + 1
                # Few may wait in the broker, or they would all start together when slots came free.
                room = min(room, due, math.ceil(limit.rate * _BURST_SECONDS) - self._unclaimed[scope])
        return max(room, 0)

    def _earliest(self, scope: Scope, rate: float) -> float:
        return max(self._next_start.get(scope, 0), self._now - min(_BURST_SECONDS, max(0, _BURST_SECONDS - 1 / rate)))

    def take(self, lane: Lane, tasks: int) -> None:
        for scope, limit in self._applying(lane):
            self._unclaimed[scope] += tasks
            self._messages[scope] += 1
            if limit.rate:
                self._next_start[scope] = self._earliest(scope, limit.rate) + tasks / limit.rate
