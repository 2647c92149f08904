"""What tasks really did, written by the tasks themselves to a file that taskhub knows nothing of."""

import json
import os
import time
from pathlib import Path
from typing import NamedTuple

from taskhub import current


class Entry(NamedTuple):
    what: str
    label: str
    task: str
    attempt: int
    worker: str
    pid: int
    at: float


def write(what, label=""):
    me = current()
    with open(Path(os.environ["LEDGER_FOLDER"], "ledger.jsonl"), "a") as file:
        file.write(json.dumps(Entry(what, label, me.id, me.attempt, me.worker, os.getpid(), time.time())) + "\n")


def read(folder):
    path = Path(folder, "ledger.jsonl")
    return [Entry(*json.loads(line)) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def gate(folder, name):
    return Path(folder, f"gate-{name}")


def pass_gate(name):
    while not gate(os.environ["LEDGER_FOLDER"], name).exists():
        time.sleep(0.02)
