"""Identifiers, all made in Python so that no insert has to be read back."""

import os
import threading
from functools import lru_cache
from hashlib import blake2b

from taskhub import clock

_lock = threading.Lock()
_latest = 0


def task_id() -> str:
    """A version 7 UUID. Those of one process increase, which keeps the tasks of one batch in order."""
    global _latest
    with _lock:
        milliseconds, micros = divmod(clock.now(), 1000)
        tick = _latest = max(_latest + 1, milliseconds << 12 | micros << 2)
    time, noise = f"{tick:015x}", os.urandom(8).hex()
    return f"{time[:8]}-{time[8:12]}-7{time[12:]}-{'89ab'[int(noise[0], 16) & 3]}{noise[1:4]}-{noise[4:]}"


def nonce() -> int:
    """A fresh token, claim or worker id."""
    return int.from_bytes(os.urandom(8)) >> 1


@lru_cache(maxsize=4096)
def lane(queue: str, tenant: str, type: str, priority: int) -> int:
    """The tasks of one lane are alike to the dispatcher, and run oldest first."""
    return int.from_bytes(blake2b(f"{queue}\0{tenant}\0{type}\0{priority}".encode(), digest_size=8).digest()) >> 1


def _reset_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_reset_lock)
