"""Throwaway real servers on loopback, for tests, the chaos run and benchmarks."""

from tests.servers.mysql import MySQL
from tests.servers.ports import free_port, is_listening
from tests.servers.postgres import Postgres
from tests.servers.process import Process
from tests.servers.proxy import Proxy
from tests.servers.rabbitmq import RabbitMQ
from tests.servers.redis import Redis
from tests.servers.server import Server
from tests.servers.waiting import wait_for

__all__ = [
    "MySQL",
    "Postgres",
    "Process",
    "Proxy",
    "RabbitMQ",
    "Redis",
    "Server",
    "free_port",
    "is_listening",
    "wait_for",
]
