"""Counters for rate limits that all processes share: rows, or keys in Redis where that is configured."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from django.db import OperationalError
from pydantic import RedisDsn, field_validator

from taskhub import clock
from taskhub.conf import Section
from taskhub.store import db

_KEPT_SECONDS = 60  # past a window's end, for machines whose clocks are behind
_TAKE = """
if (tonumber(redis.call('GET', KEYS[1])) or 0) + ARGV[1] > tonumber(ARGV[2]) then return 0 end
redis.call('INCRBY', KEYS[1], ARGV[1])
redis.call('EXPIREAT', KEYS[1], ARGV[3])
return 1
"""


class Counters(Section):
    rate_redis_url: RedisDsn | None = None

    @field_validator("rate_redis_url")
    @classmethod
    def _has_client(cls, url: RedisDsn | None) -> RedisDsn | None:
        if not find_spec("redis"):
            raise ValueError("It needs a Redis client: pip install 'taskhub[redis]'")
        return url


class RedisUnavailable(Exception):
    pass


class Window(NamedTuple):
    name: str
    limit: int
    ends: int  # seconds since 1970


def take(window: Window, amount: int) -> bool:
    """Use `amount` of the window, if that much is left; a refusal uses nothing. A negative amount gives back."""
    if Counters.get().rate_redis_url:
        return bool(_redis("eval", _TAKE, 1, window.name, amount, window.limit, window.ends + _KEPT_SECONDS))
    if _add(window, amount):
        return True
    if not db.query("SELECT 1 FROM taskhub_ratewindow WHERE name = %s", (window.name,)):
        row = (window.name, 0, window.ends * clock.SECOND)
        db.insert("taskhub_ratewindow", "name, used, ends_at", [row], db.keep_existing("name"))
        _forget_old()
    return _add(window, amount)


def used(window: Window) -> int:
    if Counters.get().rate_redis_url:
        return int(_redis("get", window.name) or 0)
    return sum(row[0] for row in db.query("SELECT used FROM taskhub_ratewindow WHERE name = %s", (window.name,)))


def _add(window: Window, amount: int) -> bool:
    sql = "UPDATE taskhub_ratewindow SET used = used + %s WHERE name = %s AND used <= %s"
    return bool(db.execute(sql, (amount, window.name, window.limit - amount)))


def _forget_old() -> None:
    """Each new window removes some old ones, so the table stays small with no upkeep."""
    old = db.query("SELECT name FROM taskhub_ratewindow WHERE ends_at < %s LIMIT 20", (clock.after(-_KEPT_SECONDS),))
    if old:
        db.execute("DELETE FROM taskhub_ratewindow WHERE name IN (...)", ids=[row[0] for row in old])


@contextmanager
def unless_busy() -> Iterator[None]:
    """On SQLite, give up on counting if another writer holds the database, as an atomic task may for minutes."""
    if db.connection().vendor != "sqlite":
        yield
        return
    patience = db.query("PRAGMA busy_timeout")[0][0]
    db.execute("PRAGMA busy_timeout = 50")
    try:
        yield
    except OperationalError as error:
        if "locked" not in str(error):
            raise
    finally:
        db.execute(f"PRAGMA busy_timeout = {patience}")


def _redis(command: str, *args: Any) -> Any:
    from redis import RedisError

    try:
        return getattr(_client(str(Counters.get().rate_redis_url)), command)(*args)
    except RedisError as error:
        raise RedisUnavailable(str(error)) from error


@cache
def _client(url: str) -> Any:
    from redis import Redis

    return Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2)
