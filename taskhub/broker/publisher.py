"""Publishing with pipelined confirms and a deadline."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kombu import Connection, Exchange, Producer, Queue

from taskhub.broker.messages import Message

DEADLINE_SECONDS = 5
_SERIAL = "x-taskhub-serial"
_BLOCKED = "The broker is blocked by a memory or disk alarm."

# A broker in alarm does not read from a publisher, so it cannot see one hang up. Trying again on new connections
# would pile them up in a broker that is short of memory already. Instead, one is kept to hear when the alarm ends.
_blocked: dict[Connection, "Publisher"] = {}
_blocked_lock = threading.Lock()


class Unconfirmed(Exception):
    """The broker refused a message, is blocked by an alarm, or did not answer in time."""


class Refused(Unconfirmed):
    """The broker answered for every message, and refused some. The connection can still be used."""

    def __init__(self, refused: list[int], unrouted: list[int]) -> None:
        super().__init__("The broker refused a message.")
        self.refused, self.unrouted = refused, unrouted


class Publisher:
    """One connection, for one thread. After any error, close it and make another: confirms can no longer be matched."""

    def __init__(self, template: Connection) -> None:
        _refuse_during_alarm(template)
        self._template = template
        self._amqp = template.transport.driver_type == "amqp"
        options = dict(template.transport_options)
        if self._amqp:
            options |= {"confirm_publish": False, "on_blocked": self._block, "on_unblocked": self._unblock}
            options |= {"read_timeout": DEADLINE_SECONDS, "write_timeout": DEADLINE_SECONDS}
        self.connection = template.clone(transport_options=options, heartbeat=0, connect_timeout=DEADLINE_SECONDS)
        self._declared: set[Queue | Exchange] = set()
        self._unconfirmed: set[int] = set()
        self._returned: set[int] = set()
        self._refused: set[int] = set()
        self._serial = 0
        self._refusal = ""
        try:
            self.connection.ensure_connection(max_retries=0)
            self.channel = self.connection.channel()
            self._producer = Producer(self.channel, auto_declare=False)
            if self._amqp:
                self.channel.confirm_select()
                self.channel.events["basic_ack"].add(self._confirm)
                self.channel.events["basic_nack"].add(self._refuse)
                self.channel.events["basic_return"].add(self._return)
        except BaseException:
            self.close()
            raise

    def declare(self, entity: Queue | Exchange) -> None:
        if entity not in self._declared:
            entity.bind(self.channel).declare()
            self._declared.add(entity)

    def publish(self, messages: Sequence[Message]) -> list[int]:
        """Return, once the broker has confirmed them all, the positions of those that reached no queue."""
        first = self._serial + 1
        self._returned.clear()
        self._refused.clear()
        for message in messages:
            if message.declare:
                self.declare(message.declare)
            self._serial += 1
            if self._amqp:
                self._unconfirmed.add(self._serial)  # beforehand: publishing also reads the answers that have come
            self._producer.publish(
                message.body,
                exchange=message.exchange,
                routing_key=message.routing_key,
                content_type=message.content_type,
                headers={**message.headers, _SERIAL: self._serial},  # a return has no delivery tag
                mandatory=self._amqp,
                **message.properties,
            )
        deadline = time.monotonic() + DEADLINE_SECONDS
        while self._unconfirmed and not self._refusal:
            try:
                self.connection.drain_events(timeout=max(0.001, deadline - time.monotonic()))
            except TimeoutError:
                raise Unconfirmed(f"The broker confirmed nothing for {DEADLINE_SECONDS} s.") from None
        if self._refusal:
            raise Unconfirmed(self._refusal)
        unrouted = sorted(serial - first for serial in self._returned)
        if self._refused:
            raise Refused(sorted(serial - first for serial in self._refused), unrouted)
        return unrouted

    def ping(self) -> None:
        """Raise unless the broker takes and confirms a message. This one goes to no queue."""
        if self._amqp:
            self.publish([Message("", "taskhub.ping", b"", "text/plain", {}, {})])

    def close(self) -> None:
        with _blocked_lock:
            if self._refusal != _BLOCKED or _blocked.setdefault(self._template, self) is not self:
                self._hang_up()

    def _hang_up(self) -> None:
        with suppress(Exception):
            self.connection.collect(socket_timeout=1)

    def _confirm(self, serial: int, multiple: bool) -> None:
        self._unconfirmed -= {n for n in self._unconfirmed if n <= serial} if multiple else {serial}

    def _refuse(self, serial: int, multiple: bool) -> None:
        self._refused |= {n for n in self._unconfirmed if n <= serial} if multiple else {serial}
        self._confirm(serial, multiple)

    def _block(self, reason: str) -> None:
        self._refusal = _BLOCKED

    def _unblock(self) -> None:
        self._refusal = ""

    def _still_blocked(self) -> bool:
        try:
            while self._refusal == _BLOCKED:
                self.connection.drain_events(timeout=0.001)
        except Exception as error:
            # The socket's own timeout has no errno. The kernel's has, and means that the broker is gone.
            return isinstance(error, TimeoutError) and error.errno is None
        return False

    def _return(self, error: Exception, exchange: str, routing_key: str, message: Any) -> None:
        self._returned.add(message.headers[_SERIAL])


def _refuse_during_alarm(template: Connection) -> None:
    with _blocked_lock:
        if listener := _blocked.get(template):
            if listener._still_blocked():
                raise Unconfirmed(_BLOCKED)
            del _blocked[template]
            listener._hang_up()
