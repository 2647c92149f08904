"""Signs of life: small files that workers and dispatchers keep fresh, for `taskhub probe` to read without Django."""

import fcntl
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

log = logging.getLogger(__name__)

_SIZE = 256
_BEAT_SECONDS = 1
_UNLOCKED_FOR_SECONDS = 10  # a new file is made first and locked next

_own: set[Path] = set()


class Reading(NamedTuple):
    who: str
    silent_seconds: float
    problem: str  # why it cannot work just now, if it cannot


class Pulse:
    """The file is locked for as long as the process lives. Unlike a `flock`, this lock does not pass to children."""

    def __init__(self, who: str) -> None:
        self._who = f"{who} (pid {os.getpid()})"
        self._path = Path(tempfile.gettempdir(), f"taskhub-{os.urandom(8).hex()}.pulse")
        _own.add(self._path)
        self.folder = self._path.with_suffix("")  # for scratch files, which go when the pulse does
        self._file: int | None = None
        self._told: tuple[float, str] | None = None
        self._failed = False

    def beat(self, problem: str = "") -> None:
        now = time.monotonic()
        if self._told and problem == self._told[1] and now - self._told[0] < _BEAT_SECONDS:
            return
        self._told = (now, problem)
        try:
            if self._file is None:
                self._file = os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
                fcntl.lockf(self._file, fcntl.LOCK_EX)
                _sweep()
            text = f"{now}\n{self._who}\n{problem}".encode(errors="replace")
            os.pwrite(self._file, text[:_SIZE].ljust(_SIZE), 0)
        except OSError as error:
            if not self._failed:
                log.warning("`taskhub probe` will fail: %s. Set TMPDIR to a folder that can be written.", error)
            self._failed = True

    def close(self) -> None:
        _remove(self._path)
        if self._file is not None:
            os.close(self._file)
            self._file = None


def readings() -> list[Reading]:
    """Of every living process of this user that has the same temporary folder."""
    found = []
    for _, text in _files():
        if text and len(lines := text.split("\n", 2)) == 3:
            found.append(Reading(lines[1], time.monotonic() - float(lines[0]), lines[2].strip()))
    return found


def _files() -> Iterator[tuple[Path, str | None]]:
    """Each pulse with its text, or with None if its process has ended."""
    for path in Path(tempfile.gettempdir()).glob("taskhub-*.pulse"):
        with suppress(OSError):
            # Never our own: closing any handle on a file drops this process's lock on it.
            if path not in _own and path.lstat().st_uid == os.geteuid():
                with path.open(errors="ignore") as file:
                    try:
                        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                        text = None
                    except (BlockingIOError, PermissionError):
                        text = file.read(_SIZE)
                yield path, text


def _sweep() -> None:
    """Remove what killed processes left behind."""
    for path, text in _files():
        with suppress(OSError):
            if text is None and time.time() - path.stat().st_mtime > _UNLOCKED_FOR_SECONDS:
                _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    with suppress(OSError):
        path.unlink()
