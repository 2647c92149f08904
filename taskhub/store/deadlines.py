"""Connections for taskhub's own threads, on which every wait has a deadline whatever the project's settings say."""

from typing import Any

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from taskhub import conf

_CONNECT_SECONDS = 5


def new_connection(answer_seconds: int) -> BaseDatabaseWrapper:
    """Not yet opened. It gives up on a server that has vanished, as in a failover, after `answer_seconds`."""
    connection = connections.create_connection(conf.settings().database)
    limits: dict[str, dict[str, Any]] = {
        "mysql": {"connect_timeout": _CONNECT_SECONDS, "read_timeout": answer_seconds, "write_timeout": answer_seconds},
        "postgresql": {
            "connect_timeout": _CONNECT_SECONDS,
            "tcp_user_timeout": answer_seconds * 1000,
            "keepalives_idle": 2,
            "keepalives_interval": 2,
        },
    }
    options = {**connection.settings_dict["OPTIONS"], **limits.get(connection.vendor, {})}
    options.pop("pool", None)  # its session settings must not pass to the project's own code
    connection.settings_dict = {**connection.settings_dict, "OPTIONS": options}
    return connection
