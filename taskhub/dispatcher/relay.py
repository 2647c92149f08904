"""Moves the outbox to the broker, an exchange at a time: deaths and outgoing messages, each deleted once confirmed."""

import logging
import threading
from collections.abc import Hashable, Sequence
from functools import partial

from amqp import ChannelError
from kombu import Connection

from taskhub.broker import bindings, topology
from taskhub.broker.messages import Message
from taskhub.broker.publisher import Publisher, Refused, Unconfirmed
from taskhub.celery import arrivals
from taskhub.dispatcher.inbox import Inbox
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.service import Service
from taskhub.models.messages import KeptMessage, Outbox
from taskhub.store import db, deaths, outbox, payloads, subscriptions

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.1
_UNROUTABLE, _REFUSED = KeptMessage.Reason.UNROUTABLE, KeptMessage.Reason.REFUSED


class Relay(Service):
    def __init__(self, leadership: Leadership, stopping: threading.Event, broker: Connection, inbox: Inbox) -> None:
        super().__init__(leadership, stopping)
        self._broker, self._inbox = broker, inbox
        self._amqp = bindings.speaks_amqp(broker)
        self._publisher: Publisher | None = None
        self._prepared: set[Hashable] = set()
        self._exchange = ""
        self._turn: list[list[int]] = []  # the portions of that exchange that have yet to be sent

    def step(self) -> float:
        # Until the code's subscriptions are known, a message for one would count as unroutable.
        if self.leadership.epoch is None or self._inbox.declared_in is None:
            self._turn = []
            return _IDLE_SECONDS
        if self._publisher is None:
            self._publisher, self._prepared = Publisher(self._broker), set()
            # A blocked broker takes what was sent once its alarm clears, so each try would leave one more copy.
            self._publisher.ping()
            if self._amqp:
                bindings.ensure_dead_queue(self._publisher.connection)
            else:
                self._publisher.declare(topology.dead_queue())
        if not self._turn and db.query("SELECT 1 FROM taskhub_outbox LIMIT 1"):
            self._turn = outbox.next_turn(self._exchange)
        if not self._turn or not (rows := outbox.load(self._turn.pop(0))):
            return _IDLE_SECONDS
        self._exchange = rows[0].exchange
        if self._exchange == deaths.EXCHANGE:
            self._send(self._publisher, rows)
        elif not self._amqp:
            self.leadership.transaction(partial(_hand_over, rows))
        elif self._prepare(self._publisher, rows):
            self._send(self._publisher, rows)
        return 0

    def _prepare(self, publisher: Publisher, rows: Sequence[Outbox]) -> bool:
        """See that the exchange exists, and that even a subscription made a moment ago is bound to it."""
        if self._exchange not in self._prepared:
            try:
                bindings.ensure_exchange(publisher.connection, self._exchange)
            except ChannelError as refusal:
                log.warning("The broker refuses the exchange %r: %s", self._exchange, refusal)
                self.leadership.transaction(partial(outbox.give_up, rows, _REFUSED, str(refusal)))
                return False
            self._prepared.add(self._exchange)
        for subscription in subscriptions.of_exchange(self._exchange):
            if (state := (subscription.id, *subscription.keys)) not in self._prepared:
                self._prepared.add(state)
                try:
                    bindings.bind(publisher.connection, subscription)
                except ChannelError as refusal:
                    log.debug("%s is not bound, which the inbox reports: %s", subscription, refusal)
        return True

    def _send(self, publisher: Publisher, rows: Sequence[Outbox]) -> None:
        refused: list[int] = []
        try:
            unrouted = publisher.publish([_message(row) for row in rows])
        except Refused as answer:
            refused, unrouted = answer.refused, answer.unrouted
        except ChannelError as refusal:
            # It does not say which message was at fault. Each is tried again alone, and a second refusal is final.
            log.warning("The broker refused a message for %r: %s", self._exchange, refusal)
            self.recover()
            settle = partial(outbox.give_up, reason=_REFUSED) if rows[0].refusals else outbox.postpone
            self.leadership.transaction(partial(settle, rows, detail=str(refusal)))
            return
        if unrouted and self._exchange == deaths.EXCHANGE:
            raise Unconfirmed(f"The queue {topology.DEAD_QUEUE} was deleted.")

        def record() -> None:
            outbox.give_up([rows[i] for i in unrouted], _UNROUTABLE, "No queue is bound to its routing key.")
            outbox.postpone([rows[i] for i in refused], "The broker would not take it, as when a queue is full.")
            outbox.remove([row for i, row in enumerate(rows) if i not in refused])

        self.leadership.transaction(record)

    def recover(self) -> None:
        self._turn = []  # or they would overtake the portion that failed
        if self._publisher:
            self._publisher.close()
            self._publisher = None


def _hand_over(rows: Sequence[Outbox]) -> None:
    """Without RabbitMQ, messages go straight to taskhub's own subscriptions."""
    subscribed = subscriptions.of_exchange(rows[0].exchange)
    takers = {row: [each for each in subscribed if subscriptions.takes(each, row.routing_key)] for row in rows}
    arrivals.accept([(subscription, row) for row in rows for subscription in takers[row]])
    detail = "No subscription takes its routing key, and reaching other services needs RabbitMQ."
    outbox.give_up([row for row in rows if not takers[row]], _UNROUTABLE, detail)
    outbox.remove(rows)


def _message(row: Outbox) -> Message:
    properties = {
        "message_id": row.message_id,
        "timestamp": int(row.created_at.timestamp()),
        "delivery_mode": 2,
        "content_encoding": "binary" if row.content_type == outbox.BINARY else "utf-8",
    }
    return Message(
        row.exchange, row.routing_key, bytes(row.body), row.content_type, payloads.load(row.headers), properties
    )
