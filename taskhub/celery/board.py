"""The board: a folder where a worker's processes tell each other about running tasks, without database or broker.

A child holds a locked file for each message. If it dies, the lock goes and the file stays, with the claim that needs
settling and whatever the attempt had logged.
"""

import fcntl
import json
import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskhub.store import ids
from taskhub.store.records import Report

SAVING, WORKING, IN_HOOKS = range(3)


class State(NamedTuple):
    """What a child is doing. Times are `time.monotonic()`, and a limit of 0 is none."""

    phase: int = SAVING
    claim: int = 0
    attempt: int = 0
    position: int = 0  # of the task within the message
    started_at: float = 0
    soft_limit: float = 0
    hard_limit: float = 0
    retries_timeouts: bool = False


_STATE = struct.Struct("qqqqddd?")
_open: set[int] = set()


def _close_inherited() -> None:
    # A process that a task forks must not keep the lock after the child has died.
    while _open:
        os.close(_open.pop())


os.register_at_fork(after_in_child=_close_inherited)


class Slot:
    """A child's side of the board, for one message."""

    def __init__(self, folder: str, task_ids: list[str], token: int) -> None:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        self._path = f"{folder}/{ids.nonce()}.slot"
        self._task_ids = task_ids
        self._notes: set[str] = set()
        self._file = os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600)
        _open.add(self._file)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        os.write(self._file, _STATE.pack(*State()) + json.dumps([os.getpid(), token, task_ids]).encode())

    def post(self, state: State) -> None:
        os.pwrite(self._file, _STATE.pack(*state), 0)

    def add_log(self, position: int, text: str) -> None:
        with open(self._note(position, "log"), "a", encoding="utf-8") as file:
            file.write(text)

    def set_progress(self, position: int, text: str) -> None:
        Path(self._note(position, "new")).write_text(text, encoding="utf-8")
        os.rename(self._note(position, "new"), self._note(position, "progress"))

    def _note(self, position: int, kind: str) -> str:
        self._notes.add(path := f"{self._path}.{position}.{kind}")
        return path

    def cancelled(self, task_id: str) -> bool:
        return os.path.exists(f"{self._path}.{self._task_ids.index(task_id)}.cancel")

    def close(self, settled: bool) -> None:
        """Unless `settled`, the file stays, and the worker treats the message as if its process had died."""
        if settled:
            for path in (self._path, *self._notes):
                with suppress(FileNotFoundError):
                    os.unlink(path)
        _open.discard(self._file)
        os.close(self._file)


class Entry(NamedTuple):
    """The worker's view of a slot."""

    path: Path
    alive: bool
    state: State
    pid: int
    token: int
    task_ids: list[str]

    @property
    def task_id(self) -> str:
        return self.task_ids[self.state.position]

    def note(self, kind: str) -> Path:
        return Path(f"{self.path}.{self.state.position}.{kind}")

    def report(self) -> Report:
        return Report(self._read("progress"), self._read("log") or "")

    def _read(self, kind: str) -> str | None:
        try:
            return self.note(kind).read_text(encoding="utf-8", errors="ignore")
        except FileNotFoundError:
            return None

    def remove(self) -> None:
        for path in self.path.parent.glob(f"{self.path.name}*"):
            path.unlink(missing_ok=True)


def read(path: Path) -> Entry | None:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size <= _STATE.size:  # not yet written, so perhaps not yet locked
                return None
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                alive = False
            except BlockingIOError:
                alive = True
            data = file.read()
            if os.fstat(file.fileno()).st_nlink == 0:
                return None
            return Entry(path, alive, State._make(_STATE.unpack_from(data)), *json.loads(data[_STATE.size :]))
    except (FileNotFoundError, ValueError):
        return None


def entries(folder: Path) -> list[Entry]:
    return [entry for path in folder.glob("*.slot") if (entry := read(path))]
