"""Carries work messages to the broker, on a thread of its own, so that a slow broker never holds up the leader."""

import threading
from collections.abc import Iterable
from queue import Empty, SimpleQueue

from kombu import Connection

from taskhub.broker.messages import Message
from taskhub.broker.publisher import Publisher, Unconfirmed
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.service import Service


class Courier(Service):
    uses_database = False

    def __init__(self, leadership: Leadership, stopping: threading.Event, broker: Connection) -> None:
        super().__init__(leadership, stopping)
        self.up = False
        self.connections = 0  # when this changes, messages may have been lost
        self._broker = broker
        self._publisher: Publisher | None = None
        self._waiting: SimpleQueue[list[Message]] = SimpleQueue()

    def carry(self, messages: Iterable[Message]) -> None:
        if batch := list(messages):
            self._waiting.put(batch)

    def step(self) -> float:
        if self._publisher is None:
            self._publisher = Publisher(self._broker)
            self._publisher.ping()
            self.connections += 1
            self.up = True
        try:
            messages = self._waiting.get(timeout=1)
        except Empty:
            self._publisher.ping()
            return 0
        while not self._waiting.empty():
            messages += self._waiting.get()
        if self._publisher.publish(messages):
            raise Unconfirmed("A work queue was deleted.")
        return 0

    def recover(self) -> None:
        self.up = False
        self._waiting = SimpleQueue()
        if self._publisher:
            self._publisher.close()
            self._publisher = None
