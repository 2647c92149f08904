"""Consuming plain AMQP messages, from producers that may send anything."""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import amqp
from amqp import method_framing, spec
from kombu import Connection
from pydantic_core import to_jsonable_python

from taskhub import conf
from taskhub.broker import topology
from taskhub.broker.publisher import DEADLINE_SECONDS
from taskhub.errors import InvalidInput
from taskhub.models.messages import KeptMessage, Subscription
from taskhub.portions import PORTION_BYTES
from taskhub.store import payloads

_PREFETCH = 200
_HEARTBEAT_SECONDS = 20
_LULL_SECONDS = 0.002
_UNREADABLE = "x-taskhub-unreadable"
_METHOD_FRAME, _HEADER_FRAME = 1, 2
_DELIVER = struct.pack(">HH", *spec.Basic.Deliver)


class Delivery(NamedTuple):
    subscription_id: int
    message: KeptMessage  # not saved
    problem: str


class Subscriber:
    """For one thread. Closing it gives back to the broker whatever was not acknowledged."""

    def __init__(self, template: Connection) -> None:
        options = {"frame_handler": _tolerant, "read_timeout": DEADLINE_SECONDS, "write_timeout": DEADLINE_SECONDS}
        self.connection = template.clone(
            transport_options={**template.transport_options, **options},
            heartbeat=_HEARTBEAT_SECONDS,
            connect_timeout=DEADLINE_SECONDS,
        )
        # For declaring: while it waited for an answer, the other would take in every prefetched message.
        self.control = self.connection.clone(heartbeat=0)
        self.deliveries: list[Delivery] = []
        self._bytes = 0  # of every body so far
        self._channels: dict[int, Any] = {}  # one for each subscription, so that a refusal ends no other
        self._unacknowledged: dict[Any, int] = {}

    def connect(self) -> None:
        for connection in (self.connection, self.control):
            connection.ensure_connection(max_retries=0)

    def start(self, subscription: Subscription) -> None:
        if subscription.id in self._channels:
            return
        channel = self.connection.channel()
        channel.auto_decode = False

        def take(message: amqp.Message) -> None:
            self.deliveries.append(_delivery(subscription, message))
            self._bytes += message.body_size
            self._unacknowledged[channel] = message.delivery_tag

        try:
            channel.basic_qos(0, _PREFETCH, False)
            channel.basic_consume(topology.inbox(subscription).name, callback=take)
        except amqp.ChannelError:
            channel.close()
            raise
        self._channels[subscription.id] = channel

    def stop(self, subscription_id: int) -> None:
        """Its unacknowledged messages go back to its queue."""
        if channel := self._channels.pop(subscription_id, None):
            channel.close()
            self._unacknowledged.pop(channel, None)
            self.deliveries = [each for each in self.deliveries if each.subscription_id != subscription_id]

    def collect(self, wait: float) -> None:
        """Wait for a delivery, then take in those that follow it closely."""
        self.connection.heartbeat_check()
        full = self._bytes + PORTION_BYTES
        with suppress(TimeoutError):
            while len(self.deliveries) < _PREFETCH // 2 and self._bytes < full:
                self.connection.drain_events(timeout=_LULL_SECONDS if self.deliveries else wait)

    def acknowledge(self) -> None:
        for channel, tag in self._unacknowledged.items():
            channel.basic_ack(tag, multiple=True)
        self.deliveries, self._unacknowledged = [], {}

    def close(self) -> None:
        for connection in (self.connection, self.control):
            with suppress(Exception):
                connection.collect(socket_timeout=1)


def _delivery(subscription: Subscription, message: amqp.Message) -> Delivery:
    def text(value: str | None) -> str:
        return payloads.storable(value or "", 255)[:255]

    properties, headers = message.properties, dict(message.headers or {})
    headers.pop("x-taskhub-serial", None)
    problem = str(headers.pop(_UNREADABLE, ""))
    try:
        stored = payloads.encode(headers, "headers", conf.MIB, partial(to_jsonable_python, bytes_mode="base64"))
    except InvalidInput as error:
        stored, problem = "{}", str(error)
    envelope = KeptMessage(
        exchange=subscription.exchange,
        routing_key=text(message.delivery_info["routing_key"]),
        message_id=text(properties.get("message_id")),
        content_type=text(properties.get("content_type")),
        headers=stored,
        body=bytes(message.body or b""),
    )
    return Delivery(subscription.id, envelope, problem)


def _tolerant(connection: amqp.Connection, callback: Callable[..., Any]) -> Callable[[tuple[int, int, bytes]], bool]:
    """py-amqp ends the connection at a key or property that is not UTF-8, and would meet it at every reconnect."""
    handle = method_framing.frame_handler(connection, callback)

    def on_frame(frame: tuple[int, int, bytes]) -> bool:
        kind, channel, data = frame
        if kind == _METHOD_FRAME and data.startswith(_DELIVER):
            exchange_at = 5 + data[4] + 9  # past the method, consumer tag, delivery tag and redelivered flag
            key_at = exchange_at + 1 + data[exchange_at] + 1
            data = data[:key_at] + data[key_at:].decode(errors="surrogateescape").encode(errors="replace")
        elif kind == _HEADER_FRAME:
            try:
                amqp.Message().inbound_header(data)
            except Exception as error:
                note = {_UNREADABLE: f"Its properties or headers cannot be read: {error}."}
                data = data[:12] + amqp.Message(application_headers=note)._serialize_properties()
        return bool(handle((kind, channel, data)))

    return on_frame
