"""The servers that one test process shares among its tests, each started on first use."""

import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from django.db import connections

from tests.harness import databases
from tests.harness.cluster import Cluster
from tests.servers import MySQL, Postgres, RabbitMQ, Redis

# For each stack, its database and broker servers.
STACKS = {
    "embedded": (None, None),
    "mysql": (MySQL, RabbitMQ),
    "postgres": (Postgres, RabbitMQ),
    "redis": (Postgres, Redis),
}


def require(missing):
    """Skip for want of a program, saying how to get it. CI has them all, so there it is a failure."""
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)


class Stacks(ExitStack):
    def __init__(self, temporary):
        super().__init__()
        self._temporary = temporary
        self._servers = {}
        self._template = None
        self._unused = {MySQL: [], Postgres: []}

    def server(self, kind):
        if os.environ.get("EMBEDDED_ONLY"):
            pytest.skip("EMBEDDED_ONLY is set.")
        if kind not in self._servers:
            require(kind.missing())
            self._servers[kind] = self.enter_context(kind())
        return self._servers[kind]

    @contextmanager
    def cluster(self, stack, with_broker=True):
        """A cluster with an empty database and broker, and no process running."""
        database, broker = STACKS[stack]
        broker_url = self.server(broker).new_vhost() if broker and with_broker else None
        folder = self._temporary.mktemp(stack)
        cluster = Cluster(folder, self._server_database(database) if database else self._sqlite(folder), broker_url)
        try:
            cluster.activate()
            yield cluster
        finally:
            cluster.close()
            connections.close_all()
            if database:
                self._unused[database].append(cluster.database_url)

    def _sqlite(self, folder):
        if not self._template:
            self._template = self._temporary.mktemp("template") / "taskhub.sqlite3"
            databases.migrate(f"sqlite:///{self._template}")
            connections.close_all()
        return f"sqlite:///{shutil.copy(self._template, folder)}"

    def _server_database(self, kind):
        if not self._unused[kind]:
            databases.migrate(url := self.server(kind).new_database())
            return url
        databases.use(url := self._unused[kind].pop())
        databases.empty()
        return url
