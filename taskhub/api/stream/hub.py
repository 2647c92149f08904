"""The open streams of this process, and the loop that feeds them. All of it runs on the event loop."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from functools import partial

from taskhub.api import handover
from taskhub.api.stream.access import Access
from taskhub.api.stream.poller import SKIPPED, Audience, News, Poller
from taskhub.store import db

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_LONGEST_POLL_SECONDS = 10
_WRITE_SECONDS = 0.0003  # what a write to one stream is taken to cost
# The rest after a poll, as a multiple of its work and of its whole time: under load, streams slow and submits do not.
_REST_PER_WORK, _REST_PER_TIME = 5, 1.5
_KEEPALIVE_SECONDS = 15
_UNSENT_BYTES = 256 * 1024
_KEEPALIVE = b": still here\n\n"


class _Stream:
    def __init__(self, audience: Audience, access: Access) -> None:
        self.audience, self.access = audience, access
        self.unsent = b""
        self.fed_at: float | None = None
        self.over = False
        self.woken = asyncio.Event()

    def feed(self, news: News, now: float) -> bool:
        """Whether there was anything to give it."""
        changes, present = news.changes[self.audience], news.present[self.audience]
        if self.access in news.ended:
            self.end()
        elif self.fed_at is None:
            self.unsent = b"retry: 1000\n\n" + present
        elif changes and len(self.unsent) > _UNSENT_BYTES:  # its client is not keeping up
            self.unsent = SKIPPED + present
        elif changes or now - self.fed_at >= _KEEPALIVE_SECONDS:
            self.unsent += changes or _KEEPALIVE
        else:
            return False
        self.fed_at = now
        self.woken.set()
        return True

    def end(self) -> None:
        self.over = True
        self.woken.set()


def _timed(poll: Callable[[], News]) -> tuple[News, float]:
    started = time.thread_time()
    return poll(), time.thread_time() - started


class Hub:
    def __init__(self) -> None:
        self._streams: dict[Audience, set[_Stream]] = {}
        self._polling: asyncio.Task[None] | None = None

    def count(self, audience: Audience) -> int:
        return len(self._streams.get(audience, ()))

    async def events(self, audience: Audience, access: Access) -> AsyncGenerator[bytes, None]:
        stream = _Stream(audience, access)
        self._streams.setdefault(audience, set()).add(stream)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll_while_wanted())
        try:
            while await stream.woken.wait() and not stream.over:
                stream.woken.clear()
                chunk, stream.unsent = stream.unsent, b""
                yield chunk
        finally:
            self._streams[audience].remove(stream)
            if not self._streams[audience]:
                del self._streams[audience]

    def _open(self) -> list[_Stream]:
        return [stream for streams in self._streams.values() for stream in streams if not stream.over]

    async def _poll_while_wanted(self) -> None:
        try:
            poller = await handover.in_thread(Poller)
            while streams := self._open():
                sizes = {audience: len(members) for audience, members in self._streams.items()}
                starting = {stream.audience for stream in streams if stream.fed_at is None}
                held = {stream.access for stream in streams}
                started = time.monotonic()
                news, work = await handover.in_thread(_timed, partial(poller.poll, sizes, starting, held))
                now = time.monotonic()
                work += _WRITE_SECONDS * sum(stream.feed(news, now) for stream in streams)
                rest = max(_POLL_SECONDS, _REST_PER_WORK * work, _REST_PER_TIME * (now - started))
                await asyncio.sleep(min(rest, _LONGEST_POLL_SECONDS))
        except Exception as error:
            # Neither news nor revocations can be read. Clients connect again, and are then told what is wrong.
            log.warning("Ending the streams: %r", error, exc_info=not isinstance(error, db.UNAVAILABLE))
            for stream in self._open():
                stream.end()
