"""A child process that is signalled together with its descendants, and that never outlives its starter.

Run as a script, this file is the watchdog: it waits for the starter's end of a pipe to close. PR_SET_PDEATHSIG would
not do, as it misses grandchildren and fires when the starting *thread* ends.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import psutil


class Process:
    """Starts `command` with its output appended to `log`. If the starter dies, `scratch` is deleted too."""

    def __init__(self, command: Sequence[str | Path], log: Path, scratch: Path | None = None, **popen: Any) -> None:
        self.log = log
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **popen
            )
        self.pid = self._child.pid
        self._root = psutil.Process(self.pid)
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self.pid), str(scratch or "")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def tail(self, lines: int = 40) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])

    def signal_all(self, number: int) -> None:
        _signal_family(self._root, number)

    def stop(self, number: int = signal.SIGTERM, timeout: float = 60) -> None:
        """Ask the process to end; kill what is left after `timeout`."""
        self.signal_all(signal.SIGCONT)
        self._child.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout)
        self.kill()

    def kill(self) -> None:
        if self._watchdog.returncode is None:
            _kill_family(self._root)
            self._child.wait()
            with self._watchdog:
                self._watchdog.kill()


def _signal_family(root: psutil.Process, number: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.send_signal(number)


def _kill_family(root: psutil.Process) -> None:
    _signal_family(root, signal.SIGSTOP)  # so that none forks, or tidies up after another's death
    _signal_family(root, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(root.pid, signal.SIGKILL)  # orphans of a root that had already ended


if __name__ == "__main__":
    watched = psutil.Process(int(sys.argv[1]))
    sys.stdin.read()
    _kill_family(watched)
    if sys.argv[2]:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
