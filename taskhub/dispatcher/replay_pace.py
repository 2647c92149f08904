"""Keeps replayed tasks from delaying fresh ones.

A lane runs oldest first, so a fresh task waits for every replayed one that is queued. A lane may therefore hold only
as many as its workers started in the last moment, which is as many as they will start in the next.
"""

import time
from collections import Counter, deque
from collections.abc import Iterable

from taskhub.store import db

_MOMENT_SECONDS = 0.25
_SMALLEST = 2
_LARGEST = 500


class Windows:
    def __init__(self) -> None:
        self._queued: dict[str, int] = {}  # each replayed task that has not started, with its lane
        self._starts: deque[tuple[float, Counter[int]]] = deque()
        self._waiting: Counter[int] = Counter()
        self._started: Counter[int] = Counter()

    def refresh(self) -> None:
        sql = "SELECT id FROM {by_id} WHERE status = 'queued' AND id IN (...)"
        still = {row[0] for batch in db.batches(list(self._queued)) for row in db.query(sql, ids=batch)}
        now = time.monotonic()
        self._starts.append((now, Counter(self._queued.pop(task_id) for task_id in self._queued.keys() - still)))
        while self._starts[0][0] < now - _MOMENT_SECONDS:
            self._starts.popleft()
        self._waiting = Counter(self._queued.values())
        self._started = sum((lanes for _, lanes in self._starts), Counter())

    def room(self, lane: int) -> int:
        return max(0, min(max(_SMALLEST, self._started[lane]), _LARGEST) - self._waiting[lane])

    def add(self, lane: int, task_ids: Iterable[str]) -> None:
        for task_id in task_ids:
            self._queued[task_id] = lane
            self._waiting[lane] += 1
