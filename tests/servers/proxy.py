"""A loopback TCP proxy that can be slowed down or cut."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import Self

from tests.servers.ports import free_port


class Proxy:
    """Listens from the moment it is made. `delay` seconds are added to all traffic, in each direction."""

    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.delay = 0.0
        self._target_port = target_port
        self._lock = threading.Lock()
        self._listener: socket.socket | None = None
        self._sockets: set[socket.socket] = set()
        self.restore()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.cut()

    def cut(self) -> None:
        """Drop every connection and refuse new ones."""
        with self._lock:
            if self._listener:
                _shut(self._listener, *self._sockets)
                self._listener.close()
                self._listener = None

    def restore(self) -> None:
        with self._lock:
            if not self._listener:
                self._listener = socket.create_server(("127.0.0.1", self.port))
                _in_thread(self._accept, self._listener)

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                _in_thread(self._serve, listener.accept()[0])

    def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client, socket.create_connection(("127.0.0.1", self._target_port)) as server:
            with self._lock:
                if not self._listener:
                    return
                self._sockets |= {client, server}
            replies = _in_thread(self._forward, server, client)
            self._forward(client, server)
            replies.join()
            with self._lock:
                self._sockets -= {client, server}

    def _forward(self, source: socket.socket, sink: socket.socket) -> None:
        # Reading goes on while earlier chunks wait, so that a delay adds latency without limiting throughput.
        chunks: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def read() -> None:
            with contextlib.suppress(OSError):
                while chunk := source.recv(65536):
                    chunks.put((time.monotonic() + self.delay, chunk))
            chunks.put((0, b""))

        reader = _in_thread(read)
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for due, chunk in iter(chunks.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(chunk)
        _shut(source, sink)
        reader.join()


def _shut(*sockets: socket.socket) -> None:
    """Unlike `close`, this wakes the threads that are blocked on them."""
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def _in_thread(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
