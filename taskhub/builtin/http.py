"""One POST to a stranger's server: to a checked address, within one deadline, and reading only the reply's start."""

import socket
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPMessage
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from taskhub.builtin import destinations

REPLY_BYTES = 4096


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes


def post(url: str, headers: dict[str, str], body: bytes, seconds: float) -> Reply:
    """`url` is one that pydantic's HttpUrl has normalised. No redirect is followed and no proxy is used."""
    deadline, parts = time.monotonic() + seconds, urlsplit(url)
    host, secure = parts.hostname or "", parts.scheme == "https"
    port = parts.port if parts.port is not None else 443 if secure else 80
    try:
        plain = _connect(destinations.resolve(host, port), port, deadline)
        with plain, _cut_off(plain, deadline), closing(HTTPConnection(host, port)) as connection:
            connection.sock = _tls().wrap_socket(plain, server_hostname=host.rstrip(".")) if secure else plain
            return _exchange(connection, parts, headers, body)
    except (OSError, HTTPException):
        if time.monotonic() >= deadline:
            raise TimeoutError(f"no answer came within {seconds:g} s") from None
        raise


def _exchange(connection: HTTPConnection, parts: SplitResult, headers: dict[str, str], body: bytes) -> Reply:
    headers = {**headers, "Host": parts.netloc.rpartition("@")[2], "Connection": "close"}
    if parts.username or parts.password:
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login).decode()}"
    connection.request("POST", f"{parts.path}?{parts.query}" if parts.query else parts.path, body, headers)
    with connection.getresponse() as response:
        start = b""
        with suppress(OSError, HTTPException):  # the status is the verdict, whatever becomes of the rest
            start = response.read(REPLY_BYTES)
        return Reply(response.status, response.headers, start)


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    """Each address gets its share of the time left, so that a dead one leaves time for the next."""
    address, *others = addresses[:8]
    try:
        return socket.create_connection((address, port), max(0.01, deadline - time.monotonic()) / (len(others) + 1))
    except OSError:
        if not others:
            raise
    return _connect(others, port, deadline)


@contextmanager
def _cut_off(connected: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's timeout starts again with each byte, so a server that trickles its answer would never meet it."""
    connected.settimeout(None)
    with connected.dup() as handle:  # TLS takes over the original

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
