"""What all throwaway servers share: a folder, a port and a life cycle."""

import abc
import atexit
import importlib.util
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from tests.servers.ports import free_port
from tests.servers.process import Process
from tests.servers.waiting import wait_for

USER = "taskhub"
PASSWORD = "throwaway"
START_SECONDS = 180


class Server(abc.ABC):
    """Data and port survive `stop`, `kill` and `start`. `close`, or leaving the `with` block, discards the data."""

    programs: ClassVar[Sequence[str]]  # any one will do
    program_folders: ClassVar[Sequence[str]] = ()  # searched before PATH
    apt_packages: ClassVar[str]
    driver: ClassVar[tuple[str, str]]  # the module, and its name for pip
    stop_signal: ClassVar[int] = signal.SIGTERM

    version: str  # known once started

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"taskhub-{type(self).__name__.lower()}-"))
        self.data = self.folder / "data"
        self._popen: dict[str, Any] = {"cwd": self.folder}
        self._process: Process | None = None
        atexit.register(self.close)

    @classmethod
    def missing(cls) -> str | None:
        """Say what must be installed before this server can run, if anything."""
        module, requirement = cls.driver
        absent, remedy = [], f"apt-get install {cls.apt_packages}"
        if not cls._find(*cls.programs):
            absent.append(cls.programs[0])
        if not importlib.util.find_spec(module):
            absent.append(f"the Python package {requirement}")
            remedy += f" && pip install '{requirement}'"
        return f"{cls.__name__} needs {' and '.join(absent)}: {remedy}" if absent else None

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self) -> Self:
        """Return once the server answers. Does no harm if it is already running."""
        if self._process and self._process.running:
            return self
        if missing := self.missing():
            raise RuntimeError(missing)
        self.kill()
        self._prepare()
        process = self._process = self._spawn(self._command())
        try:
            self.version = wait_for(lambda: self._ask_version() if process.running else "?", "an answer", START_SECONDS)
            if not process.running:
                raise AssertionError("it exited")
        except AssertionError as error:
            self.kill()
            raise RuntimeError(f"{type(self).__name__} did not start: {error}. Its log:\n{process.tail()}") from error
        return self

    def stop(self) -> None:
        if self._process:
            self._process.stop(self.stop_signal)

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        """Keep connections open, but answer nothing."""
        assert self._process, "The server was never started."
        self._process.signal_all(signal.SIGSTOP)

    def thaw(self) -> None:
        assert self._process, "The server was never started."
        self._process.signal_all(signal.SIGCONT)

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.unregister(self.close)

    @abc.abstractmethod
    def _prepare(self) -> None:
        """Create whatever the server needs and does not have yet."""

    @abc.abstractmethod
    def _command(self) -> list[str]: ...

    @abc.abstractmethod
    def _ask_version(self) -> str:
        """Ask over the port that clients use; raise while the server is not ready."""

    @classmethod
    def _find(cls, *names: str) -> str | None:
        path = os.pathsep.join([*cls.program_folders, *os.get_exec_path(), "/usr/sbin"])
        return next(filter(None, (shutil.which(name, path=path) for name in names)), None)

    @classmethod
    def _program(cls, *names: str) -> str:
        if path := cls._find(*(names or cls.programs)):
            return path
        raise RuntimeError(f"{(names or cls.programs)[0]} is missing: apt-get install {cls.apt_packages}")

    def _spawn(self, command: Sequence[str]) -> Process:
        return Process(command, self.folder / "server.log", scratch=self.folder, **self._popen)

    def _run(self, *command: str, stdin: str = "") -> str:
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=START_SECONDS, check=False, **self._popen
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr)[-4000:]}")
        return str(done.stdout)
