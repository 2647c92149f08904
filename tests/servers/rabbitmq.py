"""RabbitMQ, with an Erlang port mapper (epmd) of its own."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tests.servers.ports import free_port, is_listening
from tests.servers.process import Process
from tests.servers.server import PASSWORD, USER, Server
from tests.servers.waiting import wait_for

ERLANG_FLAGS = (
    "+S 2:2 +SDcpu 1:1 +SDio 4 +sbwt none +sbwtdcpu none +sbwtdio none"
    " -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
)


class RabbitMQ(Server):
    """`config` holds settings of the `rabbit` application, as in advanced.config; values are numbers or Erlang terms:
    `RabbitMQ({"consumer_timeout": 2000, "channel_tick_interval": 200})`.
    """

    programs = ("rabbitmq-server",)
    program_folders = ("/usr/lib/rabbitmq/bin",)  # Debian's wrappers on PATH act on the system's instance
    apt_packages = "rabbitmq-server"
    driver = ("amqp", "amqp")

    def __init__(self, config: Mapping[str, object] | None = None) -> None:
        super().__init__()
        self._config = config or {}
        self._vhosts = ["main"]
        self._epmd: Process | None = None
        self._epmd_port, self._node_port, ctl_port = free_port(), free_port(), free_port()
        self._cookie = secrets.token_hex(16)
        self._popen["env"] = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.folder),
            "ERL_FLAGS": ERLANG_FLAGS,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._epmd_port),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RUNNING_UNDER_SYSTEMD": "true",  # makes the start script exec the server instead of wrapping it
            "RABBITMQ_NODENAME": f"rabbit{self.port}@localhost",
            "RABBITMQ_DIST_PORT": str(self._node_port),
            "RABBITMQ_CTL_DIST_PORT_MIN": str(ctl_port),
            "RABBITMQ_CTL_DIST_PORT_MAX": str(ctl_port),
            "RABBITMQ_SERVER_ERL_ARGS": "+zdbbl 128000",  # the default pins every broker to the same cores
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "absent"),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.config"),
            "RABBITMQ_CONFIG_FILES": str(self.folder / "absent"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "absent.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.data),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_LOGS": "-",
        }

    @property
    def url(self) -> str:
        return self._url(self._vhosts[0])

    def new_vhost(self) -> str:
        name = f"vhost{len(self._vhosts)}"
        self._vhosts.append(name)
        self._evaluate(
            f'ok = rabbit_vhost:add(<<"{name}">>, <<"{USER}">>), All = <<".*">>,'
            f' rabbit_auth_backend_internal:set_permissions(<<"{USER}">>, <<"{name}">>, All, All, All, <<"{USER}">>)'
        )
        return self._url(name)

    def wipe(self) -> None:
        """Lose every queue and message; come back with the same port, user and vhosts."""
        self.kill()
        shutil.rmtree(self.data)
        self.start()

    def set_alarm(self, raised: bool) -> None:
        """Raise or clear the memory alarm, which blocks publishers."""
        self._evaluate(f"vm_memory_monitor:set_vm_memory_high_watermark({0.0 if raised else 0.4})")
        is_raised = "lists:keymember({resource_limit, memory, node()}, 1, rabbit_alarm:get_alarms())"
        wait_for(lambda: self._evaluate(f"{json.dumps(raised)} = {is_raised}, ok"), "the memory alarm to change")

    def blocked_connections(self) -> int:
        """How many connections an alarm holds, even if their clients have left."""
        return self.ctl("list_connections", "state").split().count("blocked")

    @contextmanager
    def configured(self, **settings: int) -> Iterator[None]:
        """Change settings of the `rabbit` application for channels that are opened meanwhile."""
        names = ", ".join(settings)
        self._evaluate(f"persistent_term:put(usual, [{{N, application:get_env(rabbit, N)}} || N <- [{names}]])")
        for name, value in settings.items():
            self._evaluate(f"application:set_env(rabbit, {name}, {value})")
        try:
            yield
        finally:
            self._evaluate("[application:set_env(rabbit, N, V) || {N, {ok, V}} <- persistent_term:get(usual)], ok")

    def ctl(self, *arguments: str) -> str:
        """Return the output of rabbitmqctl, which costs about a second of CPU."""
        return self._run(self._program("rabbitmqctl"), "--quiet", *arguments)

    def close(self) -> None:
        self.kill()
        if self._epmd:
            self._epmd.kill()
        super().close()

    def _url(self, vhost: str) -> str:
        return f"amqp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{vhost}"

    def _evaluate(self, expression: str) -> str:
        """Run Erlang that must return `ok` inside the broker. erl_call takes milliseconds, unlike rabbitmqctl."""
        node = ("-address", f"127.0.0.1:{self._node_port}", "-h", "localhost", "-c", self._cookie)
        answer = self._run(self._program("erl_call"), *node, "-e", stdin=f"{expression}.\n")
        if answer.strip() != "{ok, ok}":
            raise RuntimeError(f"RabbitMQ answered {answer} to {expression}")
        return answer

    def _prepare(self) -> None:
        cookie = self.folder / ".erlang.cookie"
        cookie.touch(0o600)
        cookie.write_text(self._cookie)
        everything = {"user": USER, "configure": ".*", "write": ".*", "read": ".*"}
        definitions = {
            "users": [{"name": USER, "password": PASSWORD, "tags": "administrator"}],
            "vhosts": [{"name": name} for name in self._vhosts],
            "permissions": [{"vhost": name, **everything} for name in self._vhosts],
        }
        (self.folder / "definitions.json").write_text(json.dumps(definitions))
        config = {
            "tcp_listeners": f'[{{"127.0.0.1", {self.port}}}]',
            "load_definitions": f'"{self.folder}/definitions.json"',
            **self._config,
        }
        terms = ", ".join(f"{{{name}, {value}}}" for name, value in config.items())
        (self.folder / "rabbitmq.config").write_text(f"[{{rabbit, [{terms}]}}].\n")
        if not self._epmd:
            self._epmd = self._spawn([self._program("epmd")])
            wait_for(lambda: is_listening(self._epmd_port), "epmd to listen")

    def _command(self) -> list[str]:
        return [self._program()]

    def _ask_version(self) -> str:
        import amqp

        with amqp.Connection(f"127.0.0.1:{self.port}", USER, PASSWORD, virtual_host=self._vhosts[-1]) as connection:
            return str(connection.server_properties["version"])
