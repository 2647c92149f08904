"""`--autoscale`. Celery's autoscaler shrinks only after a silence, so a trickle of tasks would hold it at its peak."""

import time
from collections import deque
from typing import Any

from celery.worker import autoscale, state


class Autoscaler(autoscale.Autoscaler):  # type: ignore[misc]
    """Shrinks to the most processes that were needed during the last AUTOSCALE_KEEPALIVE seconds."""

    keepalive: float

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._memory, self.keepalive = self.keepalive, 1  # Celery looks once per `keepalive`
        self._peaks: deque[tuple[float, int]] = deque()  # falling from left to right

    def _maybe_scale(self, req: Any = None) -> bool:
        now, needed = time.monotonic(), min(max(self.qty, self.min_concurrency), self.max_concurrency)
        while self._peaks and self._peaks[-1][1] <= needed:
            self._peaks.pop()
        self._peaks.append((now, needed))
        while self._peaks[0][0] < now - self._memory:
            self._peaks.popleft()
        change = min(self._peaks[0][1], self.max_concurrency) - self.processes
        if change > 0:
            self._grow(change)
        # A child that has been given a message and has not yet said so looks idle.
        elif change < 0 and len(state.reserved_requests) == len(state.active_requests):
            self._shrink(-change)
        return bool(change)
