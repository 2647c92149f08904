"""Runs the ASGI application under gunicorn."""

import asyncio
import gc
import os
import socket
import sys
from typing import Any

from django.db import connections
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.util import parse_address
from gunicorn.workers.gasgi import ASGIWorker

from taskhub.errors import InvalidInput, TaskhubError

_GRACE_SECONDS = 25


def serve(bind: str, processes: int | None = None) -> None:
    """Serve at HOST:PORT until SIGTERM or Ctrl+C. `processes` defaults to WEB_CONCURRENCY, or the cores up to 4."""
    processes = processes or _default_processes()
    _check_free(bind)

    from taskhub.api.conf import Http
    from taskhub.celery import types
    from taskhub.standalone.asgi import application

    types.known()  # a task module that cannot be imported stops the start, and the processes share the rest
    connections.close_all()
    gc.freeze()  # or each full collection walks all of Django, and holds up every request meanwhile
    options = {
        "bind": bind,
        "workers": processes,
        "worker_class": Worker,
        # On a shared socket, the process that wakes first takes a whole burst of connections, and keeps them.
        "reuse_port": processes > 1 and sys.platform == "linux",
        "asgi_lifespan": "off",
        "control_socket_disable": True,
        "forwarded_allow_ips": ",".join(map(str, Http.get().trusted_proxies)),
        "keepalive": 75,  # longer than a proxy keeps an idle connection, so that it is never the server that closes
        "graceful_timeout": _GRACE_SECONDS + 3,
        "logger_class": Log,
        "proc_name": "taskhub",
    }
    _Gunicorn(application, options).run()


def _default_processes() -> int:
    given = os.environ.get("WEB_CONCURRENCY", "").strip()
    if given and not (given.isdecimal() and int(given)):
        raise InvalidInput.of("WEB_CONCURRENCY", f"{given!r} is not a number of processes.")
    return int(given or min(os.cpu_count() or 1, 4))


def _check_free(bind: str) -> None:
    """With reuse-port, a second service would silently share the first one's connections."""
    try:
        host, port = parse_address(bind)
    except (RuntimeError, ValueError):
        raise InvalidInput.of("bind", f"{bind!r} is not HOST:PORT.") from None
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except (OSError, OverflowError) as error:
            raise TaskhubError(f"Cannot listen at {bind}: {getattr(error, 'strerror', None) or error}.") from None


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, application: Any, options: dict[str, Any]) -> None:
        self._application, self._options = application, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self._application


class Log(Logger):  # type: ignore[misc]
    """gunicorn's own lines, at the service's level and in its format."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.loglevel = self.error_log.getEffectiveLevel()


class Worker(ASGIWorker):  # type: ignore[misc]
    """On SIGTERM it waits for requests. gunicorn's own waits for connections, idle ones and streams included."""

    def handle_exit_signal(self) -> None:
        self._draining = self.loop.create_task(self._drain())

    async def _drain(self) -> None:
        for server in self.servers:
            server.close()
        self.asgi.stop_waiting()
        super().handle_exit_signal()
        deadline = self.loop.time() + _GRACE_SECONDS
        await asyncio.sleep(0.1)  # for connections that were just accepted
        while self.asgi.in_flight and self.loop.time() < deadline:
            await asyncio.sleep(0.05)
        self.handle_quit_signal()
