"""Rate limits by address and by tenant, in django-ratelimit's fixed windows.

Its own counting is not used: that takes one at a time, counts refusals, and keeps to the cache that a host has set.
"""

import ipaddress
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache

from django.http import HttpRequest
from django_ratelimit.core import _get_window, _make_cache_key

from taskhub.api.conf import Http
from taskhub.api.errors import Limited
from taskhub.api.local import LocalRequest
from taskhub.rates import Rate
from taskhub.store import refusals, windows

# For each group of windows, the limit under which the metrics count its refusals.
_LIMITS = {"read": "ip", "write": "ip", "tenant": "tenant", "key": "key", "login": "login", "name": "login"}
_AHEAD = 1000  # a process takes at most this fraction of a limit ahead of need
_PER_NAME = 10  # looser than the limit on an address, or anyone could lock a person out with ease


@dataclass
class _Share:
    """What this process has taken from one window."""

    window: windows.Window
    spare: int = 0
    spent: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=10_000)
def _share(group: str, who: str, rate: Rate, last_second: int) -> _Share:
    name = _make_cache_key(f"taskhub.{group}", last_second, rate, who, None)
    return _Share(windows.Window(name[-128:], rate.limit, last_second + 1))


def _current(group: str, who: str, rate: Rate) -> _Share:
    return _share(group, who, rate, _get_window(who, rate.seconds))


def _take(share: _Share, amount: int) -> bool:
    """Under a high limit a busy process takes a little ahead, so that most requests write no counter."""
    with share.lock:
        if share.spare >= amount:
            share.spare -= amount
            share.spent += amount
            return True
        ahead = min(share.window.limit // _AHEAD - 1, share.spent)
        needed, share.spare = amount - share.spare, 0
    if ahead <= 0 or not windows.take(share.window, needed + ahead):
        ahead = 0
        if not windows.take(share.window, needed):
            with share.lock:
                share.spare += amount - needed
            return False
    with share.lock:
        share.spare += ahead
        share.spent += amount
    return True


def _count(group: str, who: str, rate: Rate | None, amount: int, what: str) -> _Share | None:
    if rate is None or not amount:
        return None
    share = _current(group, who, rate)
    if _take(share, amount):
        return share
    refusals.count(_LIMITS[group])
    wait = max(1, math.ceil(share.window.ends - time.time()))
    advice = "Send fewer at once." if amount > rate.limit else f"Try again in {wait} s."
    raise Limited(f"The limit is {rate.limit:,} {what} in {rate.seconds:,} s. {advice}", retryAfterSeconds=wait)


def count_request(request: HttpRequest) -> None:
    """Reads have a window of their own, so that polling cannot use up the submits, nor a bulk blind the dashboard."""
    if isinstance(request, LocalRequest):
        return
    reading = request.method in ("GET", "HEAD", "OPTIONS")
    with windows.unless_busy() if reading else nullcontext():
        _count("read" if reading else "write", address(request), Http.get().ip_rate, 1, "requests from one address")


def count_tasks(request: HttpRequest, tenant: str, rate: str, tasks: int) -> None:
    """Count a submit against its tenant and, beyond the request that has been counted, against its address."""
    if isinstance(request, LocalRequest):
        return
    by_address = _count("write", address(request), Http.get().ip_rate, tasks - 1, "requests or tasks from one address")
    try:
        _count("tenant", tenant, Rate.parse(rate) if rate else None, tasks, f"tasks of tenant {tenant!r}")
    except Limited:
        if by_address:
            windows.take(by_address.window, 1 - tasks)
        raise


def usage(tenant: str, rate: str) -> tuple[int, int]:
    """The tenant's submits in the current window, and when that ends, in seconds since 1970."""
    window = _current("tenant", tenant, Rate.parse(rate)).window
    return windows.used(window), window.ends


def count_bad_key(request: HttpRequest) -> None:
    with windows.unless_busy():
        _count("key", address(request), Http.get().bad_key_rate, 1, "bad keys from one address")


@contextmanager
def login_attempt(request: HttpRequest, username: str) -> Iterator[None]:
    """Count an attempt before the password is checked, so that parallel guesses count too; a success is given back."""
    rate = Http.get().failed_login_rate
    name = ascii(username.strip().casefold()[:200])
    taken = [
        _count("login", address(request), rate, 1, "failed logins from one address"),
        _count("name", name, rate and Rate(rate.limit * _PER_NAME, rate.seconds), 1, "failed logins with one name"),
    ]
    before = getattr(request, "user", None)
    yield
    if request.user is not before and request.user.is_authenticated:
        for share in filter(None, taken):
            windows.take(share.window, -1)


def address(request: HttpRequest) -> str:
    """The client's address. Of X-Forwarded-For, only what a trusted proxy itself appended is believed."""
    meta = request.META
    forwarded = meta.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
    return _address(meta.get("REMOTE_ADDR") or "", forwarded, Http.get().trusted_proxies)


_Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@lru_cache(maxsize=10_000)
def _address(peer: str, forwarded: str, proxies: tuple[_Network, ...]) -> str:
    client = _parse(peer or "127.0.0.1")  # a Unix socket has no address
    if client and any(client in network for network in proxies):
        client = _parse(forwarded) or client
    if isinstance(client, ipaddress.IPv6Address):  # one subscriber has a whole /64
        return str(ipaddress.ip_network((int(client), 64), strict=False) if int(client) >> 32 else client)
    return str(client)


def _parse(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        parsed = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed
