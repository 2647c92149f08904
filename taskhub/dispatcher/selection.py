"""Which tasks go to the broker next: the least served tenant's, by priority, then oldest first."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from taskhub.dispatcher.capacity import Capacity
from taskhub.dispatcher.durations import Durations
from taskhub.dispatcher.flights import Flights
from taskhub.dispatcher.ready import Head, Ready
from taskhub.dispatcher.throttle import Throttle
from taskhub.store import ids, transitions
from taskhub.store.backlog import InFlight
from taskhub.store.counts import Lane

# A queue holds this many messages for each slot, the running ones included...
_DEPTH = 2
# ...or more, while they are so short that workers would run dry before the dispatcher's next round.
_DEEPEST = 32
_SECONDS_AHEAD = 0.06
_MESSAGE_SECONDS = 0.002


class Picked(NamedTuple):
    task_ids: list[str]
    token: int
    lane: Lane
    priority: int


class Selection:
    def __init__(self, flights: Flights, throttle: Throttle, durations: Durations) -> None:
        self.ready = Ready()
        self.flights, self.throttle, self.durations = flights, throttle, durations
        self.served: dict[str, int] = {}  # each tenant's latest turn
        self.turns = itertools.count(1)
        self.saturated = False  # tasks wait, but the workers have enough, or there are none

    def pick(self, in_flight: Sequence[InFlight], capacity: Capacity) -> list[Picked]:
        """Fill every queue, marking the picked tasks as sent. Runs in the leader's transaction."""
        self.throttle.recount(in_flight)
        load = Counter(message.lane.tenant for message in in_flight)
        by_queue = defaultdict(list)
        for message in in_flight:
            by_queue[message.lane.queue].append(message)
        queues = [queue for queue in self.ready.queues if capacity.slots[queue]]
        # Shared limits must not always go to the same queue.
        turn = next(self.turns) % max(1, len(queues))
        rounds = [_Round(self, queue, by_queue[queue], capacity, load) for queue in queues[turn:] + queues[:turn]]
        picked = [message for each in rounds for message in each.fill()]
        self.saturated = any(each.full() and not each.ran_dry for each in rounds) if rounds else bool(self.ready.queues)
        for bundle in picked:
            if len(bundle.task_ids) > 1:
                transitions.send(bundle.task_ids, bundle.token)
        transitions.send_singly({each.task_ids[0]: each.token for each in picked if len(each.task_ids) == 1})
        return picked

    def together(self, lane: Lane, capacity: Capacity) -> bool:
        """Whether the lane's bundles may be claimed whole, which would pass any limit."""
        return lane.type in capacity.repeatable and not self.throttle.limited(lane)


class _Round:
    """One filling of one queue."""

    def __init__(
        self, selection: Selection, queue: str, in_flight: Sequence[InFlight], capacity: Capacity, load: Counter[str]
    ) -> None:
        self._selection, self._capacity, self._load = selection, capacity, load
        self._tenants = selection.ready.queues.get(queue, {})
        self._slots = capacity.slots[queue]
        self._messages, self._seconds = 0, 0.0
        self._of_type: Counter[str] = Counter()
        self._lowest: dict[str, int] = {}  # of each tenant's messages that wait in the broker
        self._highest = -1  # of the tasks that wait in the broker
        self._heads: dict[Lane, Head] = {}
        for message in in_flight:
            priority = None if message.running else selection.flights.priority(message)
            self._count(message.lane, message.unclaimed + message.running, priority)
        self.ran_dry = not self._lowest

    def _count(self, lane: Lane, tasks: int, waiting_priority: int | None) -> None:
        each = self._selection.durations.of(lane)
        self._messages += 1
        self._seconds += _SECONDS_AHEAD if each is None else min(_SECONDS_AHEAD, each * tasks + _MESSAGE_SECONDS)
        self._of_type[lane.type] += 1
        if waiting_priority is not None:
            self._lowest[lane.tenant] = min(waiting_priority, self._lowest.get(lane.tenant, waiting_priority))
            self._highest = max(self._highest, lane.priority)

    def full(self) -> bool:
        per_slot = self._messages / self._slots
        return per_slot >= _DEEPEST or (per_slot >= _DEPTH and self._seconds / self._slots >= _SECONDS_AHEAD)

    def _takes(self, priority: int) -> bool:
        """A full queue still takes a message that outranks everything waiting in it."""
        return priority > self._highest or not self.full()

    def fill(self) -> list[Picked]:
        served, picked = self._selection.served, []
        top = max((lane.priority for lanes in self._tenants.values() for lane in lanes), default=-1)
        if not self._takes(top):
            return []
        order = [(self._load[tenant], served.get(tenant, 0), tenant) for tenant in self._tenants]
        heapq.heapify(order)
        while order and self._takes(top):
            tenant = heapq.heappop(order)[2]
            lane = self._best_lane(tenant)
            if lane is None or not self._takes(lane.priority):
                continue
            if message := self._take(lane):
                picked.append(message)
                self._load[tenant] += 1
                served[tenant] = next(self._selection.turns)
            heapq.heappush(order, (self._load[tenant], served.get(tenant, 0), tenant))
        return picked

    def _best_lane(self, tenant: str) -> Lane | None:
        lanes = [lane for lane in self._tenants.get(tenant, ()) if self._open(lane)]
        top = max((lane.priority for lane in lanes), default=None)
        lanes = [lane for lane in lanes if lane.priority == top]
        if len(lanes) < 2 or self.full():
            return next(iter(lanes), None)
        return min(lanes, key=lambda lane: [row.place for row in self._head(lane).peek(1)])

    def _head(self, lane: Lane) -> Head:
        if lane not in self._heads:
            self._heads[lane] = Head(lane.id, self._selection.ready.taken)
        return self._heads[lane]

    def _open(self, lane: Lane) -> bool:
        knowing = self._capacity.slots_for(lane.queue, lane.type)
        # While only some workers know a type, more messages than they have slots would bounce off the others.
        if knowing < self._slots and self._of_type[lane.type] >= knowing:
            return False
        return self._selection.throttle.room(lane) > 0

    def _take(self, lane: Lane) -> Picked | None:
        selection = self._selection
        waiting = self._tenants[lane.tenant][lane]
        together = selection.together(lane, self._capacity)
        size = selection.durations.bundle_size(lane, self._capacity.bundle_budget(lane.queue), together)
        if lane.type in self._capacity.alone:
            size = 1
        # Bundles are for backlogs: a few tasks are spread over the slots instead.
        size = min(size, math.ceil(min(waiting, selection.throttle.room(lane)) / self._slots))
        head = self._head(lane)
        rows = head.peek(size)
        if not rows:
            selection.ready.add(lane, -waiting)
            return None
        if together:  # a task that has failed before is claimed alone: it may be the one that kills its process
            rows = list(next(itertools.groupby(rows, lambda row: row.attempts > 0))[1])
        task_ids = head.pop(len(rows))
        selection.ready.add(lane, -len(task_ids))
        selection.throttle.take(lane, len(task_ids))
        # Never ahead of another tenant's message, which a steady stream of urgent ones would otherwise starve.
        priority = min([lane.priority, *(lowest for tenant, lowest in self._lowest.items() if tenant != lane.tenant)])
        self._count(lane, len(task_ids), priority)
        return Picked(task_ids, ids.nonce(), lane, priority)
