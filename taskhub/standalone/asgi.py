"""The standalone service as an ASGI application.

The event loop does all the waiting on clients. Django sees a request only once its body is whole, and runs it in one
call on a small fixed pool of threads that keep their database connections; Django's own handler would start a thread
and a connection for each. Views that wait hand back to the loop; see `taskhub.api.handover`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.core.handlers.base import BaseHandler
from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.urls import get_resolver

from taskhub import standalone

standalone.setup()

from taskhub.api import errors, handover  # noqa: E402
from taskhub.api.conf import Http  # noqa: E402
from taskhub.conf import MIB  # noqa: E402

log = logging.getLogger(__name__)

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class Application:
    def __init__(self) -> None:
        self._django = BaseHandler()
        self._django.load_middleware()
        get_resolver().check()  # imports every view now, so that a bad setting stops the start
        self.in_flight = 0
        self._stopping = False
        self._waiting: set[asyncio.Task[None]] = set()

    def stop_waiting(self) -> None:
        """End streams and answer long polls, now and from now on: the server is shutting down."""
        self._stopping = True
        for task in self._waiting:
            task.cancel()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        if scope["type"] != "http":
            return
        self.in_flight += 1
        try:
            if response := await self._answer(scope, receive):
                await self._send(response, scope, receive, send)
        finally:
            self.in_flight -= 1

    async def _answer(self, scope: Message, receive: Receive) -> HttpResponseBase | None:
        try:
            body = await _read_body(scope, receive)
        except errors.Oversized as refusal:
            return refusal.response()
        if body is None:
            return None
        with body:
            if scope["path"] == "/health/live":  # true even while every thread waits for the database
                return self._run_django(scope, body)
            response = await _in_time(self._run_django, scope, body)
        if isinstance(response, handover.Later):
            await self._while_wanted(response.wait(), receive)
            return await _in_time(response.filled)
        return response

    def _run_django(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        try:
            request = handover.NativeRequest(scope, body)
        except (ValueError, LookupError):
            return errors.Refusal("The request's address or headers are malformed.").response()
        return self._django.get_response(request)

    async def _send(self, response: Any, scope: Message, receive: Receive, send: Send) -> None:
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        headers += [(b"Set-Cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
        if not response.streaming and "Content-Length" not in response:
            headers.append((b"Content-Length", b"%d" % len(response.content)))
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        if not response.streaming:
            await send({"type": "http.response.body", "body": response.content})
            return
        if not response.is_async:
            await _until_gone(asyncio.create_task(_send_file(response, send)), receive)
        elif scope["method"] != "HEAD":
            await self._while_wanted(_send_events(response, send), receive)
        await send({"type": "http.response.body"})

    async def _while_wanted(self, waiting: Coroutine[Any, Any, None], receive: Receive) -> None:
        task = asyncio.create_task(waiting)
        self._waiting.add(task)
        task.add_done_callback(self._waiting.discard)
        if self._stopping:
            task.cancel()
        await _until_gone(task, receive)


async def _in_time(answer: Callable[..., HttpResponseBase], *args: Any) -> HttpResponseBase:
    """A frozen database holds every thread. Callers are then told so, and requests that never began are dropped."""
    seconds = Http.get().request_seconds
    try:
        async with asyncio.timeout(seconds):
            return await handover.in_thread(answer, *args)
    except TimeoutError:
        log.warning("A request got no answer in %g s: the database is stalled or the service is overloaded.", seconds)
        return errors.Unavailable(f"There was no answer in {seconds:g} s. {errors.TRY_AGAIN}").response()


async def _until_gone(task: asyncio.Task[None], receive: Receive) -> None:
    """Wait for `task`, cancelling it if the client leaves first."""
    gone = asyncio.ensure_future(receive())
    try:
        await asyncio.wait((task, gone), return_when=asyncio.FIRST_COMPLETED)
        if task.done() and not task.cancelled():
            task.result()
    finally:
        task.cancel()
        gone.cancel()


async def _send_events(response: Any, send: Send) -> None:
    async with aclosing(getattr(response, "chunks", response.streaming_content)) as chunks:
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": response.make_bytes(chunk), "more_body": True})


async def _send_file(response: StreamingHttpResponse, send: Send) -> None:
    chunks = iter(response)

    def read() -> bytes:
        block = bytearray()
        while len(block) < MIB // 4 and (chunk := next(chunks, None)) is not None:
            block += chunk
        return bytes(block)

    try:
        while block := await handover.in_thread(read):
            await send({"type": "http.response.body", "body": block, "more_body": True})
    finally:
        await handover.in_thread(response.close)


async def _read_body(scope: Message, receive: Receive) -> IO[bytes] | None:
    """The whole body, chunked or not; None if the client left."""
    limit = Http.get().max_request_bytes
    headers = dict(scope["headers"])
    if b"expect" in headers and int(headers.get(b"content-length", 0)) > limit:
        raise errors.Oversized.request(limit)
    message = await receive()
    if message["type"] == "http.request" and not message.get("more_body") and len(message["body"]) <= limit:
        body: IO[bytes] = BytesIO(message["body"])
        size = len(message["body"])
    else:
        body, size = SpooledTemporaryFile(MIB), 0  # noqa: SIM115
        # Some excess is read and dropped: most clients do not look for an answer until they have sent everything.
        while message["type"] == "http.request" and (size := size + len(message["body"])) <= 4 * limit:
            body.write(message["body"] if size <= limit else b"")
            if not message.get("more_body"):
                break
            message = await receive()
        if size > limit or message["type"] != "http.request":
            body.close()
            if size > limit:
                raise errors.Oversized.request(limit)
            return None
        body.seek(0)
    if b"transfer-encoding" in headers:
        scope["headers"].append((b"content-length", b"%d" % size))
    return body


application = Application()
