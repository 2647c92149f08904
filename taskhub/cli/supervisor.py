"""Runs functions as child processes that end together, and that never outlive this process.

They are forked, so Django loads once. They share a process group of their own, so Ctrl+C reaches only the supervisor.
Its leader is a watchdog, which kills the group when the supervisor's end of a pipe closes.
"""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from typing import Self

from taskhub.cli import output
from taskhub.cli.exits import Failure

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TICK_SECONDS = 0.05
_QUIET_SECONDS = 4


class Supervisor:
    def __init__(self) -> None:
        self._children: list[BaseProcess] = []
        self._stop_requests = 0

    def __enter__(self) -> Self:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                signal.signal(number, self._request_stop)
        reader, self._lifeline = os.pipe()
        self._group = 0
        self._watchdog = self._fork("watchdog", lambda: _watch(reader))
        self._group = self._watchdog.pid or 0
        os.close(reader)
        return self

    def start(self, name: str, run: Callable[[], object]) -> None:
        self._children.append(self._fork(name, run))

    def _fork(self, name: str, run: Callable[[], object]) -> BaseProcess:
        def child() -> None:
            os.setpgid(0, self._group)
            os.close(self._lifeline)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it writes to the terminal from the background
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            run()

        process = get_context("fork").Process(target=child, name=name)
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # or the child could take one with our handler
        process.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        with suppress(OSError):
            os.setpgid(process.pid or 0, self._group)  # both sides do it, so that neither has to be first
        return process

    def _request_stop(self, *_: object) -> None:
        self._stop_requests += 1

    def run_until(self, condition: Callable[[], bool] = lambda: False) -> bool:
        """Wait for `condition`; False if asked to stop first. Fails if a child ends."""
        while not self._stop_requests:
            for child in (self._watchdog, *self._children):
                if child.exitcode is not None:
                    how = f"signal {-child.exitcode}" if child.exitcode < 0 else f"exit code {child.exitcode}"
                    raise Failure(f"The {child.name} ended with {how}, so everything else was stopped.")
            if condition():
                return True
            time.sleep(_TICK_SECONDS)
        return False

    def __exit__(self, *_: object) -> None:
        """Let the children finish their work, unless asked to stop a second time."""
        try:
            for child in self._children:
                child.terminate()
            remind_at: float | None = time.monotonic() + _QUIET_SECONDS
            while self._stop_requests < 2 and (left := [child for child in self._children if child.is_alive()]):
                time.sleep(_TICK_SECONDS)
                if remind_at and time.monotonic() > remind_at:
                    remind_at, self._stop_requests = None, 1
                    names = " and the ".join(child.name for child in left)
                    with suppress(OSError):  # the terminal may be gone
                        output.note(f"Waiting for the {names} to finish. Press Ctrl+C to stop at once.")
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
            for child in (self._watchdog, *self._children):
                child.join()


def _watch(reader: int) -> None:
    os.read(reader, 1)
    os.killpg(0, signal.SIGKILL)
