"""PostgreSQL."""

import itertools
import os
import pwd
import signal
from pathlib import Path
from typing import Any

from tests.servers.server import PASSWORD, USER, Server


class Postgres(Server):
    programs = ("postgres",)
    program_folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    apt_packages = "postgresql"
    driver = ("psycopg", "psycopg[binary]")
    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients to leave

    def __init__(self) -> None:
        super().__init__()
        self._numbers = itertools.count(1)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._popen |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def new_database(self) -> str:
        name = f"db{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name}")
        return self._url(name)

    def drop_connections(self) -> None:
        self.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run one statement on a connection of its own."""
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        if self._process:
            self._process.stop(signal.SIGQUIT)  # as quick as SIGKILL, but frees the shared memory
        super().close()

    def _url(self, database: str) -> str:
        return f"postgres://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _prepare(self) -> None:
        if self.data.exists():
            return
        password = self.folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        self._run(
            self._program("initdb"),
            f"--pgdata={self.data}",
            f"--username={USER}",
            f"--pwfile={password}",
            "--auth=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )

    def _command(self) -> list[str]:
        return [
            self._program(),
            f"-D{self.data}",
            "--listen-addresses=127.0.0.1",
            f"--port={self.port}",
            "--unix-socket-directories=",
            "--max-connections=300",
        ]

    def _ask_version(self) -> str:
        return str(self.query("SHOW server_version")[0][0])
