"""How long tasks take, as measured lately, and so how many may share a message."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from taskhub import clock
from taskhub.store.counts import Lane
from taskhub.store.tally import Changed

_LARGEST_BUNDLE = 100
_LARGEST_REPEATABLE_BUNDLE = 500
_BRIEF_SECONDS = 0.005
_REMEMBERED = 50_000
_ANY_TENANT = ""


class Durations:
    def __init__(self) -> None:
        self._seconds: dict[tuple[str, str], float] = {}

    def learn(self, rows: Sequence[Changed]) -> None:
        finished = [row for row in rows if row.status in ("succeeded", "dead") and row.started_at and row.finished_at]
        claimed_together = Counter((row.claim, row.started_at) for row in finished)
        samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        for row in finished:
            micros = max(0, (row.finished_at or 0) - (row.started_at or 0))
            sharing = claimed_together[row.claim, row.started_at]
            samples[row.lane.tenant, row.lane.type].append(micros / clock.SECOND / sharing)
        for lane, bound in _retry_bounds(rows).items():
            samples.setdefault((lane.tenant, lane.type), [bound / clock.SECOND])
        for (_, type), seconds in list(samples.items()):
            samples[_ANY_TENANT, type] += seconds
        if len(self._seconds) > _REMEMBERED:
            self._seconds.clear()
        for key, seconds in samples.items():
            mean, weight = sum(seconds) / len(seconds), 1 - 0.9 ** min(len(seconds), 5)
            self._seconds[key] = self._seconds.get(key, mean) * (1 - weight) + mean * weight

    def of(self, lane: Lane) -> float | None:
        own = self._seconds.get((lane.tenant, lane.type))
        return self._seconds.get((_ANY_TENANT, lane.type)) if own is None else own

    def is_brief(self, lane: Lane) -> bool:
        """Whether its tasks are over about as soon as the next message could be fetched."""
        seconds = self.of(lane)
        return seconds is not None and seconds < _BRIEF_SECONDS

    def bundle_size(self, lane: Lane, budget: float, repeatable: bool) -> int:
        seconds = self.of(lane)
        if seconds is None:
            return 1
        # Well within the budget, since what overruns has to be sent again.
        fits = int(budget * 0.7 / max(seconds, 1e-6))
        return max(1, min(fits, _LARGEST_REPEATABLE_BUNDLE if repeatable else _LARGEST_BUNDLE))


def _retry_bounds(rows: Sequence[Changed]) -> dict[Lane, int]:
    """A retrying row does not say when its attempt ended. It was before the next of its bundle began, or before now."""
    now, next_start = clock.now(), dict[int, int]()
    bounds: dict[Lane, int] = {}
    retried = [(row.started_at, row.claim, row.lane) for row in rows if row.status == "retrying" and row.started_at]
    for started_at, claim, lane in sorted(retried, reverse=True):
        if (took := next_start.get(claim, now) - started_at) > 0:  # else they were claimed together
            bounds[lane] = min(took, bounds.get(lane, took))
        next_start[claim] = started_at
    return bounds
