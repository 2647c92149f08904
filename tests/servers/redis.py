"""Redis, which keeps nothing across a restart."""

from tests.servers.server import Server


class Redis(Server):
    programs = ("redis-server",)
    apt_packages = "redis-server"
    driver = ("redis", "redis")

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    _databases = 0

    def new_vhost(self) -> str:
        """The URL of an unused database, which is to Redis what a virtual host is to RabbitMQ."""
        self._databases += 1
        return f"{self.url.rpartition('/')[0]}/{self._databases}"

    def _prepare(self) -> None:
        self.data.mkdir(exist_ok=True)

    def _command(self) -> list[str]:
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self._program(), *address, "--dir", str(self.data), "--save", "", "--databases", "1000"]

    def _ask_version(self) -> str:
        import redis

        with redis.Redis.from_url(self.url, socket_timeout=10) as client:
            return str(client.info("server")["redis_version"])
