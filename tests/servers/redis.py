"""Redis, which keeps nothing across a restart."""

from tests.servers.server import Server


class Redis(Server):
    programs = ("redis-server",)
    apt_packages = "redis-server"
    driver = ("redis", "redis")

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def _prepare(self) -> None:
        self.data.mkdir(exist_ok=True)

    def _command(self) -> list[str]:
        return [self._program(), "--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(self.data), "--save", ""]

    def _ask_version(self) -> str:
        import redis

        with redis.Redis.from_url(self.url, socket_timeout=10) as client:
            return str(client.info("server")["redis_version"])
