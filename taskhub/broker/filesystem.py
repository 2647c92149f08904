"""The embedded broker: kombu's filesystem transport, with atomic writes, priorities, and a place in the event loop."""

import os
import random
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from urllib.parse import quote

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

TRANSPORT = "taskhub.broker.filesystem:Transport"

_POLL_SECONDS = 0.01
_IDLE_POLL_SECONDS = 0.05
_ABANDONED_LENGTH = 1000


def options(folder: Path) -> dict[str, Any]:
    """Transport options for a broker in `folder`."""
    return {"folder": str(folder / "queues"), "control_folder": str(folder / "exchanges"), "polling_interval": 0.02}


class Channel(filesystem.Channel):  # type: ignore[misc]
    """A folder for each queue, and a file for each message, named so that the next to deliver sorts first."""

    max_priority = 255

    def _folder(self, queue: str) -> str:
        return os.path.join(self.transport_options["folder"], quote(queue, safe="") + ".queue")

    def _waiting(self, queue: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder(queue)) if not name.startswith("."))
        except FileNotFoundError:
            return []

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        os.makedirs(self._folder(queue), exist_ok=True)
        self.control_folder.mkdir(parents=True, exist_ok=True)
        # Nothing here learns that a consumer has gone, so queues that would vanish with theirs are capped instead.
        length = (kwargs.get("arguments") or {}).get("x-max-length") or (
            kwargs.get("auto_delete") and _ABANDONED_LENGTH
        )
        if length:
            Path(self._folder(queue), ".length").write_text(str(length))

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:
        folder = self._folder(queue)
        name = f"{self._get_message_priority(payload, reverse=True):03}-{time.time_ns()}-{os.urandom(4).hex()}"
        os.makedirs(folder, exist_ok=True)
        Path(folder, f".{name}").write_text(dumps(payload))
        os.rename(f"{folder}/.{name}", f"{folder}/{name}")
        if random.random() < 0.01:
            with suppress(FileNotFoundError, ValueError):
                self._remove(queue, self._waiting(queue)[: -int(Path(folder, ".length").read_text())])

    def _get(self, queue: str) -> Any:
        for name in self._waiting(queue):
            path = os.path.join(self._folder(queue), name)
            with suppress(FileNotFoundError):  # of consumers that race, the one whose unlink succeeds has it
                text = Path(path).read_text()
                os.unlink(path)
                return loads(text)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._waiting(queue))

    def _purge(self, queue: str) -> int:
        return self._remove(queue, self._waiting(queue))

    def _remove(self, queue: str, names: list[str]) -> int:
        for name in names:
            Path(self._folder(queue), name).unlink(missing_ok=True)
        return len(names)


class Transport(filesystem.Transport):  # type: ignore[misc]
    # So that a worker has the same pool, autoscaler and shutdown as on RabbitMQ, and not their threaded twins.
    implements = filesystem.Transport.implements.extend(asynchronous=True)
    Channel = Channel

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        delivered_at = time.monotonic()

        def deliver() -> None:
            nonlocal delivered_at
            for channel in list(self.channels):
                with suppress(Empty):
                    while True:
                        channel.drain_events(callback=self._deliver)
                        delivered_at = time.monotonic()

        def wake() -> None:
            loop.call_later(_POLL_SECONDS if time.monotonic() - delivered_at < 10 else _IDLE_POLL_SECONDS, wake)

        loop.on_tick.add(deliver)
        wake()
