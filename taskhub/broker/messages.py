"""Messages as the publisher takes them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from kombu import Queue

from taskhub.broker import RUN, topology


class Message(NamedTuple):
    exchange: str
    routing_key: str
    body: bytes
    content_type: str
    headers: dict[str, Any]
    properties: dict[str, Any]
    declare: Queue | None = None


def work(task_ids: Sequence[str], token: int, type: str, queue: str, priority: int, how: dict[str, Any]) -> Message:
    """A Celery message for `taskhub.run(ids, token)`. `shadow` is the name that logs and Flower show.

    `how` may hold `budget`, the seconds within which the tasks of a bundle must start; `together`, if they may be
    claimed at once; and `brief`, if the worker may fetch another message meanwhile.
    """
    destination = topology.work_queue(queue)
    alone = len(task_ids) == 1
    headers = {
        "lang": "py",
        "task": RUN,
        "id": task_ids[0] if alone else f"bundle-{token:x}",
        "shadow": type,
        "argsrepr": "(kept in the database)" if alone else f"({len(task_ids)} tasks, from {task_ids[0]})",
        "kwargsrepr": "{}",
    }
    body = json.dumps([[task_ids, token], how, {}]).encode()
    # Transient: after a restart of the broker, the dispatcher sends everything again.
    properties = {"priority": priority, "delivery_mode": 1, "content_encoding": "utf-8"}
    return Message("", destination.name, body, "application/json", headers, properties, destination)
