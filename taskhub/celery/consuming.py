"""A worker's link to the broker: made again for ever, and cut when it holds up a shutdown."""

import logging
import socket
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from celery import bootsteps
from celery.utils.threads import _open_broker_sockets
from celery.worker import state

log = logging.getLogger(__name__)

_STUCK_SECONDS = 5


class Link:
    def __init__(self) -> None:
        self.consuming = False
        self._connections: WeakSet[Any] = WeakSet()
        self._turned_at: float | None = None

    def connect(self, connection: Any) -> Any:
        """Connect, trying for ever and often. Celery's pauses grow to half a minute."""

        def complain(error: Exception, _interval: float) -> None:
            log.warning("Cannot reach the broker at %s (%s); trying again.", connection.as_uri(), error)

        pauses = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 2}
        connection.ensure_connection(complain, None, callback=state.maybe_shutdown, **pauses)
        # Prefetch for each consumer, as on RabbitMQ 4, whatever the broker's version.
        connection.transport.qos_semantics_matches_spec = lambda _: True
        self._connections.add(connection)
        return connection

    def set_consuming(self, consuming: bool) -> None:
        self.consuming, self._turned_at = consuming, None

    def turn(self) -> None:
        """Called by the event loop, in pools that have one."""
        self._turned_at = time.monotonic()

    def stuck(self) -> bool:
        """Whether the event loop has stopped turning while the worker claims to take messages."""
        turned_at = self._turned_at
        return self.consuming and turned_at is not None and time.monotonic() - turned_at > _STUCK_SECONDS

    def cut(self) -> None:
        """From another thread, end any wait on the broker. Rows decide everything, so a lost ack costs nothing."""
        for connection in list(self._connections):
            for open_socket in _open_broker_sockets(connection):
                with suppress(OSError):
                    open_socket.shutdown(socket.SHUT_RDWR)


class Consuming(bootsteps.StartStopStep):  # type: ignore[misc]
    """Tells the link whether the worker is taking messages."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        self._link: Link = consumer.app.taskhub_supervision.link
        consumer.ensure_connected = self._link.connect

    def start(self, consumer: Any) -> None:
        self._link.set_consuming(True)

    def stop(self, consumer: Any) -> None:
        self._link.set_consuming(False)

    shutdown = stop
