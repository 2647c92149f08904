"""Answers that take long. A view checks the caller as usual, then hands over to a coroutine:

    def get(self, request: Request) -> HttpResponseBase:
        return handover.stream(request, events(self.caller.tenant))

    async def events(tenant):
        while True:
            yield b"data: " + formats.dump(await handover.in_thread(present.summary, tenant)) + b"\\n\\n"
            await asyncio.sleep(1)

Under `taskhub serve` the coroutine holds no thread and no database connection, and is cancelled when the client leaves
or the server stops. Under a host's WSGI server it holds the request's thread, so it is cut off after GUEST_SECONDS;
browsers then reconnect. All streams of a process run on one event loop, so they may share a poller.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, TypeVarTuple

from django.core.handlers.asgi import ASGIRequest
from django.db import close_old_connections
from django.http import HttpResponse, StreamingHttpResponse
from rest_framework.request import Request

from taskhub.api import errors, formats
from taskhub.api.conf import Http
from taskhub.store import db

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

GUEST_SECONDS = 25  # under the 30 after which gunicorn kills a sync worker
_CHECK_SECONDS = 1

_thread = threading.local()
_starting = threading.Lock()


class NativeRequest(ASGIRequest):
    """A request to taskhub's own server, which knows what to do with `Later`."""


@cache
def pool() -> ThreadPoolExecutor:
    """The threads that use the database, each with a connection that it keeps."""
    return ThreadPoolExecutor(Http.get().web_threads, "taskhub-web")


def in_thread(function: Callable[[*Arguments], T], *args: *Arguments) -> Awaitable[T]:
    """Call blocking code, such as a query, from a coroutine."""
    return asyncio.get_running_loop().run_in_executor(pool(), _with_connection, function, args)


def _with_connection(function: Callable[..., T], args: tuple[Any, ...]) -> T:
    # Django would ping the database before every request. Once a second finds a dead connection nearly as well.
    now = time.monotonic()
    if now > getattr(_thread, "trusted_until", 0) or db.connection().errors_occurred:
        _thread.trusted_until = now + _CHECK_SECONDS
        close_old_connections()
    return function(*args)


def stream(
    request: Request, chunks: AsyncGenerator[bytes, None], content_type: str = "text/event-stream"
) -> StreamingHttpResponse:
    content = chunks if isinstance(request._request, ASGIRequest) else _blocking(chunks)
    response = StreamingHttpResponse(content, content_type, headers={"X-Accel-Buffering": "no"})
    response.chunks = chunks  # type: ignore[attr-defined]  # Django's wrapper around them does not pass on `aclose`
    return response


class Later(HttpResponse):
    """A JSON answer that is given once something has happened, or `seconds` have passed, or the server stops."""

    def __init__(
        self, happened: Callable[[], Awaitable[None]], seconds: float, answer: Callable[[], tuple[int, Any]]
    ) -> None:
        super().__init__(content_type=formats.JSON)
        self._happened, self.seconds, self._answer = happened, seconds, answer

    async def wait(self) -> None:
        try:
            async with asyncio.timeout(self.seconds):
                await self._happened()
        except TimeoutError:
            pass

    def filled(self) -> HttpResponse:
        try:
            self.status_code, data = self._answer()
        except (errors.Refusal, *db.UNAVAILABLE) as error:
            refusal = errors.refusal(error)
            self.status_code, data = refusal.status, refusal.body()
            for name, value in refusal.headers().items():
                self[name] = value
        self.content = formats.dump(data)
        return self

    def for_request(self, request: Request) -> HttpResponse:
        """What the view returns. A host's server cannot take it over, so there the waiting is done here."""
        if isinstance(request._request, NativeRequest):
            return self
        self.seconds = min(self.seconds, GUEST_SECONDS)
        _run(self.wait())
        return self.filled()


def _blocking(chunks: AsyncGenerator[bytes, None]) -> Iterator[bytes]:
    async def following() -> bytes | None:
        try:
            return await asyncio.wait_for(anext(chunks, None), deadline - time.monotonic())
        except TimeoutError:
            return None

    async def close() -> None:
        await chunks.aclose()

    deadline = time.monotonic() + GUEST_SECONDS
    try:
        while (chunk := _run(following())) is not None:
            yield chunk
    finally:
        _run(close())


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _guest_loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


@cache
def _guest_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="taskhub-loop", daemon=True).start()
    return loop


os.register_at_fork(after_in_child=pool.cache_clear)
os.register_at_fork(after_in_child=_guest_loop.cache_clear)
