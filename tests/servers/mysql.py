"""MariaDB, or Oracle's MySQL where that is what is installed."""

import contextlib
import getpass
import itertools
from typing import Any

from tests.servers.server import PASSWORD, USER, Server

UNKNOWN_THREAD = 1094


class MySQL(Server):
    """`options` go on the server's command line, as in `MySQL("--wait-timeout=2")`."""

    programs = ("mariadbd", "mysqld")
    apt_packages = "mariadb-server libmariadb-dev pkg-config"
    driver = ("MySQLdb", "mysqlclient")

    def __init__(self, *options: str) -> None:
        super().__init__()
        self._options = options
        self._numbers = itertools.count(1)

    def new_database(self) -> str:
        name = f"db{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return f"mysql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def drop_connections(self) -> None:
        import MySQLdb

        others = f"SELECT id FROM information_schema.processlist WHERE user = '{USER}' AND id <> CONNECTION_ID()"
        for (connection,) in self.query(others):
            try:
                self.query(f"KILL {connection}")
            except MySQLdb.OperationalError as error:
                if error.args[0] != UNKNOWN_THREAD:
                    raise

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run one statement on a connection of its own."""
        import MySQLdb

        connection = MySQLdb.connect(
            host="127.0.0.1", port=self.port, user=USER, password=PASSWORD, connect_timeout=10, autocommit=True
        )
        with contextlib.closing(connection), connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def _prepare(self) -> None:
        if self.data.exists():
            return
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {USER}@'127.0.0.1';\n"
        )
        if "MariaDB" in self._run(self._program(), "--no-defaults", "--version"):
            self._run(self._program("mariadb-install-db"), *self._locations(), "--skip-test-db", "--skip-name-resolve")
        else:
            self._run(self._program(), *self._locations(), self._account(), "--initialize-insecure")

    def _locations(self) -> list[str]:
        # Servers that share a tmpdir delete each other's temporary tables when they start.
        return ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.folder}"]

    def _account(self) -> str:
        return f"--user={getpass.getuser()}"  # root must name itself

    def _command(self) -> list[str]:
        return [
            self._program(),
            *self._locations(),
            self._account(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--init-file={self.folder}/init.sql",
            "--skip-name-resolve",
            "--loose-mysqlx=OFF",
            "--character-set-server=utf8mb4",
            "--max-connections=500",
            *self._options,
        ]

    def _ask_version(self) -> str:
        return str(self.query("SELECT VERSION()")[0][0])
