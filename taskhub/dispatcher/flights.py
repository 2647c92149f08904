"""Messages that were sent and are not finished: when to send one again, and when to take its tasks back."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from taskhub import clock, conf
from taskhub.dispatcher.capacity import Capacity
from taskhub.dispatcher.throttle import Throttle
from taskhub.store.backlog import InFlight

_FIRST_RESEND_SECONDS = 2
_LONGEST_RESEND_SECONDS = 30


@dataclass
class Flight:
    priority: int  # of the message, which may be below that of its tasks
    sent_at: float = 0
    patience: float = 0  # seconds after `sent_at` from which it may be sent again


class Flights:
    def __init__(self) -> None:
        self._flights: dict[int, Flight] = {}

    def sent(self, token: int, priority: int) -> None:
        earlier = self._flights.get(token)
        patience = min(max(_FIRST_RESEND_SECONDS, 2 * earlier.patience if earlier else 0), _LONGEST_RESEND_SECONDS)
        self._flights[token] = Flight(priority, time.monotonic(), patience)

    def forget(self) -> None:
        """After a takeover or a reconnect nothing is known to be in the broker, so all is sent again."""
        self._flights.clear()

    def priority(self, message: InFlight) -> int:
        flight = self._flights.get(message.token)
        return flight.priority if flight else message.lane.priority

    def lost(self, in_flight: Sequence[InFlight], capacity: Capacity) -> list[InFlight]:
        """Messages to send again. A needless copy is cheap: it has the same token, and finds nothing to claim."""
        self._flights = {m.token: self._flights[m.token] for m in in_flight if m.token in self._flights}
        busy = Counter(message.worker_id for message in in_flight if message.running)
        now, lost = time.monotonic(), []
        for message in in_flight:
            flight = self._flights.get(message.token)
            if message.running or (flight and now - flight.sent_at < flight.patience):
                continue
            idle = any(busy[worker.id] < worker.slots for worker in capacity.workers.get(message.lane.queue, ()))
            if flight is None or idle or self._overtaken(message, flight, in_flight):
                lost.append(message)
        return lost

    def _overtaken(self, message: InFlight, flight: Flight, in_flight: Sequence[InFlight]) -> bool:
        others = (self._flights.get(m.token) for m in in_flight if m.running and m.lane.queue == message.lane.queue)
        return any(
            other and other.sent_at > flight.sent_at + 1 and other.priority <= flight.priority for other in others
        )


def stranded(in_flight: Sequence[InFlight], capacity: Capacity, throttle: Throttle) -> list[InFlight]:
    """Messages whose unclaimed tasks should wait in the database: behind a slow task, paused, or with no worker."""
    overdue = clock.after(-max(0.2, conf.settings().longest_bundle_seconds))
    return [
        message
        for message in in_flight
        if message.unclaimed
        and (
            (message.started_at is not None and message.started_at < overdue)
            or throttle.paused(message.lane)
            or not capacity.slots_for(message.lane.queue, message.lane.type)
        )
    ]
