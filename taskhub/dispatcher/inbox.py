"""Takes in the messages of subscriptions. Each is acknowledged only after the row that stands for it has committed."""

import logging
import threading
import time
from collections import defaultdict

from amqp import ChannelError
from kombu import Connection

from taskhub import messages
from taskhub.broker import bindings
from taskhub.broker.subscriber import Subscriber
from taskhub.celery import arrivals, declarations
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.service import Service
from taskhub.errors import InvalidInput
from taskhub.models.messages import Subscription
from taskhub.store import db, payloads, subscriptions, tenants

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.5
# Bindings vanish without notice when someone deletes their exchange.
_REBIND_SECONDS = 10


class Inbox(Service):
    def __init__(self, leadership: Leadership, stopping: threading.Event, broker: Connection) -> None:
        super().__init__(leadership, stopping)
        self.declared_in: int | None = None  # the epoch in which the code's subscriptions were last stored
        self._broker = broker
        self._subscriber: Subscriber | None = None
        self._subscriptions: dict[int, Subscription] = {}
        self._complaints: set[str] = set()
        self._looked_at = self._rebound_at = 0.0

    def step(self) -> float:
        epoch, now = self.leadership.epoch, time.monotonic()
        if epoch is None:
            self.recover()
            return _LOOK_SECONDS
        if now - self._looked_at >= _LOOK_SECONDS:
            rebind = now - self._rebound_at >= _REBIND_SECONDS
            if self.declared_in != epoch or (rebind and self._complaints):
                self._declare()
                self.declared_in = epoch
            self._follow(rebind)
            self._looked_at, self._rebound_at = now, now if rebind else self._rebound_at
        if self._subscriber is None:
            return _LOOK_SECONDS
        self._subscriber.collect(wait=_LOOK_SECONDS / 2)
        if self._subscriber.deliveries:
            self.leadership.transaction(self._store)
            self._subscriber.acknowledge()
        return 0

    def _store(self) -> None:
        assert self._subscriber
        readable = []
        for subscription_id, message, problem in self._subscriber.deliveries:
            arrival = (self._subscriptions[subscription_id], message)
            if problem:
                arrivals.reject(arrival, problem)
            else:
                readable.append(arrival)
        arrivals.accept(readable)

    def _declare(self) -> None:
        """Make the declared subscriptions in the database those of this dispatcher's code."""
        wanted: dict[tuple[str, str, str], list[messages.Binding]] = defaultdict(list)
        complaints = set()
        for declared in declarations.subscriptions:
            try:
                binding = messages.Binding.of({**declared.fields, "type": declared.type}).checked()
                alike = wanted[tenants.get(declared.tenant).name, binding.type, binding.exchange]
                if alike and alike[0].into != binding.into:
                    raise InvalidInput.of("into", "It differs from that of another subscription to this exchange.")
                alike.append(binding)
            except db.UNAVAILABLE:
                raise
            except Exception as error:
                complaints.add(f"A subscription to {declared.fields['exchange']!r} is left out: {error}")
        for complaint in complaints - self._complaints:
            log.error(complaint)
        self._complaints = complaints

        def store() -> None:
            current = [
                subscriptions.save(*which, [key for each in alike for key in each.keys], alike[0].into, True).id
                for which, alike in wanted.items()
            ]
            if not complaints:  # a slip in the code must not unbind a queue, and so lose what is sent meanwhile
                subscriptions.retire(
                    [row.id for row in Subscription.objects.filter(declared=True) if row.id not in current]
                )

        self.leadership.transaction(store)

    def _follow(self, rebind: bool) -> None:
        """Bring the broker, and what is consumed from it, in line with the rows."""
        rows = list(Subscription.objects.all())
        if not bindings.speaks_amqp(self._broker):  # there the relay hands messages over itself
            for row in rows:
                self._note(row, "", drained=True)
            return
        if rows and self._subscriber is None:
            self._subscriber, self._subscriptions = Subscriber(self._broker), {}
            self._subscriber.connect()
        if self._subscriber is None:
            return
        before, self._subscriptions = self._subscriptions, {row.id: row for row in rows}
        for gone in before.keys() - self._subscriptions.keys():
            self._subscriber.stop(gone)
        for row in rows:
            if rebind or row.id not in before or before[row.id].keys != row.keys or not (row.keys or row.error):
                self._bind(self._subscriber, row)

    def _bind(self, subscriber: Subscriber, row: Subscription) -> None:
        try:
            bindings.bind(subscriber.control, row)
            if not row.keys:
                subscriber.stop(row.id)
            drained = not row.keys and bindings.delete_if_drained(subscriber.control, row)
            if not drained:
                subscriber.start(row)
        except ChannelError as refusal:
            error = payloads.storable(str(refusal), 1000)
            if error != row.error:
                log.error("The broker refuses the subscription of %s: %s", row, error)
            self._note(row, error)
        else:
            self._note(row, "", drained)

    def _note(self, row: Subscription, error: str, drained: bool = False) -> None:
        bound = sorted({*row.bound, *row.keys}) if error else row.keys

        def note() -> None:
            stored = Subscription.objects.select_for_update().filter(id=row.id).first()
            if stored and drained and not stored.keys:
                stored.delete()
            else:
                Subscription.objects.filter(id=row.id).update(bound=bound, error=error)

        if (bound, error) != (row.bound, row.error) or (drained and not row.keys):
            self.leadership.transaction(note)

    def recover(self) -> None:
        self._looked_at = 0
        if self._subscriber:
            self._subscriber.close()
            self._subscriber = None
