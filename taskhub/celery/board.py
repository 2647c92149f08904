"""The board: a folder where a worker's processes tell each other about running tasks, without database or broker.

A child holds a locked file while it runs a message, and keeps it for the next. If it dies, the lock goes and the file
stays, with the claim that needs settling and whatever the attempt had logged.
"""

import fcntl
import json
import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskhub.store import ids
from taskhub.store.records import Claim, Report

SAVING, WORKING, IN_HOOKS, IDLE = range(4)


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
_spare: list[tuple[str, int]] = []  # path and descriptor; making a file for each message costs more than a short task


def _close_inherited() -> None:
    # A process that a task forks must not keep the lock after the child has died.
    _spare.clear()
    while _open:
        os.close(_open.pop())


os.register_at_fork(after_in_child=_close_inherited)


def _locked_file(folder: str) -> tuple[str, int]:
    with suppress(IndexError):
        while True:
            path, file = _spare.pop()
            if path.startswith(folder) and os.fstat(file).st_nlink:
                return path, file
            _close(file)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    path = f"{folder}/{ids.nonce()}.slot"
    file = os.open(path, os.O_CREAT | os.O_WRONLY, 0o600)
    _open.add(file)
    fcntl.flock(file, fcntl.LOCK_EX)
    return path, file


def _close(file: int) -> None:
    _open.discard(file)
    os.close(file)


class Slot:
    """A child's side of the board, for one message."""

    def __init__(self, folder: str, task_ids: list[str], claim: Claim) -> None:
        self._path, self._file = _locked_file(folder)
        self._stem = f"{self._path}.{claim.id}"
        self._task_ids = task_ids
        self._notes: set[str] = set()
        line = json.dumps([claim.id, os.getpid(), claim.token, task_ids]) + "\n"
        os.pwrite(self._file, _STATE.pack(*State(SAVING, claim.id)) + line.encode(), 0)

    def post(self, state: State) -> None:
        os.pwrite(self._file, _STATE.pack(*state), 0)

    def add_log(self, position: int, text: str) -> None:
        with open(self._note(position, "log"), "a", encoding="utf-8") as file:
            file.write(text)

    def set_progress(self, position: int, text: str) -> None:
        Path(self._note(position, "new")).write_text(text, encoding="utf-8")
        os.rename(self._note(position, "new"), self._note(position, "progress"))

    def _note(self, position: int, kind: str) -> str:
        self._notes.add(path := f"{self._stem}.{position}.{kind}")
        return path

    def cancelled(self, task_id: str) -> bool:
        return os.path.exists(f"{self._stem}.{self._task_ids.index(task_id)}.cancel")

    def close(self, settled: bool) -> None:
        """Unless `settled`, the lock goes, and the worker treats the message as if its process had died."""
        if not settled:
            return _close(self._file)
        self.post(State(IDLE))
        for path in self._notes:
            with suppress(FileNotFoundError):
                os.unlink(path)
        return _spare.append((self._path, self._file))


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
        return Path(f"{self.path}.{self.state.claim}.{self.state.position}.{kind}")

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
    """The message in a slot, if there is one. An idle slot whose process has ended is cleared away."""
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
            state = State._make(_STATE.unpack_from(data))
            if state.phase == IDLE and not alive:
                path.unlink()
            if state.phase == IDLE or os.fstat(file.fileno()).st_nlink == 0:
                return None
            claim, *message = json.loads(data[_STATE.size :].partition(b"\n")[0])
            # They differ if the next message was posted during this very read.
            return Entry(path, alive, state, *message) if claim == state.claim else None
    except (FileNotFoundError, ValueError):
        return None


def entries(folder: Path) -> list[Entry]:
    return [entry for path in folder.glob("*.slot") if (entry := read(path))]
