"""The tasks that are ready to be sent, as the leader knows them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from taskhub.store import backlog
from taskhub.store.backlog import InFlight
from taskhub.store.counts import Lane
from taskhub.store.tally import Changed

_READ_AHEAD = 8


class Ready:
    """How many tasks are ready in each lane, by queue and tenant. A cache of the counts, reloaded now and then."""

    def __init__(self) -> None:
        self.queues: dict[str, dict[str, dict[Lane, int]]] = {}
        # The last task taken from each lane. Reading on from there spares the server the index entries before it,
        # which stay until it has purged them.
        self.taken: dict[int, backlog.Waiting] = {}

    def take_in(self, rows: Iterable[Changed]) -> None:
        queued = [row for row in rows if row.status == "queued"]
        for lane, n in Counter(row.lane for row in queued).items():
            self.add(lane, n)
        for row in queued:
            if (last := self.taken.get(row.lane.id)) and (row.run_at or 0) <= last.place:
                del self.taken[row.lane.id]

    def has(self, lane: Lane) -> bool:
        return lane in self.queues.get(lane.queue, {}).get(lane.tenant, ())

    def add(self, lane: Lane, n: int) -> None:
        tenants = self.queues.setdefault(lane.queue, {})
        lanes = tenants.setdefault(lane.tenant, {})
        lanes[lane] = lanes.get(lane, 0) + n
        if lanes[lane] <= 0:
            del lanes[lane]
            if not lanes:
                del tenants[lane.tenant]
                if not tenants:
                    del self.queues[lane.queue]

    def reload(self, in_flight: Iterable[InFlight]) -> None:
        self.queues, self.taken = {}, {}
        for lane, queued in backlog.queued_lanes().items():
            self.add(lane, queued)
        for message in in_flight:
            self.add(message.lane, -message.unclaimed - message.running)


class Head:
    """The oldest ready tasks of a lane, read a few ahead so that not every message costs a query."""

    def __init__(self, lane: int, taken: dict[int, backlog.Waiting]) -> None:
        self._lane, self._taken = lane, taken
        self._rows: list[backlog.Waiting] = []
        self._last = taken.get(lane)
        self._exhausted = False
        self._ahead = _READ_AHEAD

    def peek(self, n: int) -> Sequence[backlog.Waiting]:
        if len(self._rows) < n and not self._exhausted:
            wanted, self._ahead = max(n - len(self._rows), self._ahead), 4 * self._ahead
            more = backlog.head(self._lane, wanted, self._last)
            self._rows += more
            self._exhausted = len(more) < wanted
            self._last = more[-1] if more else None
        return self._rows[:n]

    def pop(self, n: int) -> list[str]:
        taken, self._rows = self._rows[:n], self._rows[n:]
        self._taken[self._lane] = taken[-1]
        return [row.id for row in taken]
