"""Loopback ports that no other test process will take."""

import fcntl
import functools
import os
import random
import socket
import tempfile
import threading
from pathlib import Path

# Below the ephemeral range, so that no outgoing connection takes the port of a server that is restarting,
# and above RabbitMQ's own 25672.
PORTS = range(26000, 32768)

_untried = random.SystemRandom().sample(PORTS, len(PORTS))
_picking = threading.Lock()


@functools.cache
def _lock_file() -> int:
    """One file for all users of the machine, where a lock on byte N reserves port N."""
    path = Path(tempfile.gettempdir(), "taskhub-test-ports.lock")
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDWR)
    os.fchmod(descriptor, 0o666)
    return descriptor


def free_port() -> int:
    """Reserve an unused port until this process ends."""
    with _picking:
        lock_file = _lock_file()
        while _untried:
            port = _untried.pop()
            try:
                fcntl.lockf(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise RuntimeError(f"No free port is left from {PORTS.start} to {PORTS.stop - 1}.")


def is_listening(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
