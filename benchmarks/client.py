"""The one process that submits, run in the contender's environment: JSON lines in, JSON lines out."""

import importlib
import json
import pkgutil
import random
import sys
import time
from types import ModuleType

from benchmarks import probe

BULK_SIZE = 100
IDLE_SECONDS = (0.05, 0.15)  # uneven, so that no poller falls into step


class Client:
    def __init__(self, app: ModuleType) -> None:
        self.app = app

    def submit(self, start: int, stop: int) -> float:
        """Return tasks per second."""
        began = time.monotonic()
        self.app.submit(range(start, stop))
        return (stop - start) / (time.monotonic() - began)

    def bulk(self, start: int, stop: int) -> float:
        """Return tasks per second."""
        began = time.monotonic()
        for first in range(start, stop, BULK_SIZE):
            self.app.submit_many(range(first, min(first + BULK_SIZE, stop)))
        return (stop - start) / (time.monotonic() - began)

    def trickle(self, start: int, stop: int) -> list[float]:
        """Submit one task at a time to an idle system; return when each call began."""
        pauses, moments = random.Random(start), []
        for n in range(start, stop):
            moments.append(time.monotonic())
            self.app.submit([n])
            time.sleep(pauses.uniform(*IDLE_SECONDS))
            while not probe.shared().runs[n] and time.monotonic() < moments[-1] + 5:
                time.sleep(pauses.uniform(*IDLE_SECONDS))
        return moments

    def succeeded(self) -> int:
        return int(self.app.succeeded())

    def stored(self) -> int:
        return int(self.app.stored())


def main(module: str, setup: str = "") -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # whatever a library prints goes to the log
    if setup:
        pkgutil.resolve_name(setup)()
    client = Client(importlib.import_module(module))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(client, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
