"""Moves the outbox to the broker: deaths and outgoing messages, each deleted once it is confirmed."""

import threading

from kombu import Connection, Exchange

from taskhub.broker import topology
from taskhub.broker.messages import Message
from taskhub.broker.publisher import Publisher
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.service import Service
from taskhub.models import Outbox
from taskhub.store import db, payloads

_BATCH = 100


class Relay(Service):
    def __init__(self, leadership: Leadership, stopping: threading.Event, broker: Connection) -> None:
        super().__init__(leadership, stopping)
        self._broker = broker
        self._publisher: Publisher | None = None

    def step(self) -> float:
        if self.leadership.epoch is None:
            return 0.5
        if self._publisher is None:
            self._publisher = Publisher(self._broker)
            self._publisher.declare(topology.dead_queue())
        if not db.query("SELECT 1 FROM taskhub_outbox LIMIT 1"):
            return 0.1
        rows = list(Outbox.objects.order_by("id")[:_BATCH])
        for row in rows:
            self._publisher.declare(Exchange(row.exchange, type="topic"))
        self._publisher.publish([_message(row) for row in rows])
        self.leadership.transaction(Outbox.objects.filter(id__in=[row.id for row in rows]).delete)
        return 0

    def recover(self) -> None:
        if self._publisher:
            self._publisher.close()
            self._publisher = None


def _message(row: Outbox) -> Message:
    properties = {"message_id": row.message_id, "delivery_mode": 2, "content_encoding": "utf-8"}
    return Message(
        row.exchange, row.routing_key, bytes(row.body), row.content_type, payloads.load(row.headers), properties
    )
