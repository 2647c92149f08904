"""A file in shared memory where every contender's task notes when, and how often, it started. It costs under 1 µs."""

import functools
import mmap
import os
import time
from pathlib import Path

CAPACITY = 1_000_000


class Probe:
    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            file.truncate(9 * CAPACITY)
            self._memory = mmap.mmap(file.fileno(), 0)
        self.runs = memoryview(self._memory)[:CAPACITY]
        self.started_at = memoryview(self._memory)[CAPACITY:].cast("d")

    def all_started(self, numbers: range) -> bool:
        return self._memory.find(b"\0", numbers.start, numbers.stop) < 0


@functools.cache
def shared() -> Probe:
    return Probe(Path(os.environ["BENCH_PROBE"]))


def mark(n: int) -> None:
    probe = shared()
    probe.started_at[n] = time.monotonic()  # one clock for all processes
    probe.runs[n] += 1
