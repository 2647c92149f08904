"""Celery's routes and priorities, as a row's queue and priority."""

from functools import cache
from typing import Any

from celery import Celery
from kombu import Queue
from kombu.common import Broadcast

from taskhub import conf
from taskhub.celery.types import TaskType
from taskhub.errors import InvalidInput
from taskhub.store.records import DEFAULT_PRIORITY, TOP_PRIORITY
from taskhub.store.subscriptions import matches_topic

# Where there are quorum queues, Celery sends a delayed task to this exchange, with the delay's bits before its key.
_DELAYED, _DELAY_WORDS = "celery_delayed_27", 28


class Routing(conf.Section):
    external_queues: conf.Names = ()  # read by workers without taskhub, so their tasks go straight to the broker


def queue_of(app: Celery, properties: dict[str, Any]) -> str | None:
    """The queue that the broker would have put a message in; None if that is none of taskhub's business."""
    exchange, key = getattr(properties["exchange"], "name", properties["exchange"]), properties["routing_key"] or ""
    external = Routing.get().external_queues
    if not exchange:
        return None if key in external else key
    if exchange == _DELAYED:
        exchange, key = None, key.split(".", _DELAY_WORDS)[-1]
    queues = [*app.amqp.queues.values(), *(properties["declare"] or ())]
    reached = {queue.alias or queue.name: queue for queue in queues if _binds(queue, exchange, key)}
    if exchange in external or (reached and reached.keys() <= set(external)):
        return None
    if len(reached) != 1 or any(isinstance(queue, Broadcast) for queue in reached.values()):
        where = f"is broadcast or copied to {', '.join(sorted(reached))}" if reached else "reaches none of task_queues"
        raise InvalidInput.of(
            "queue",
            f"A message to exchange {exchange!r} with key {key!r} {where}, and a task has exactly one queue. "
            "If workers without taskhub are to get it, add the exchange or queue to TASKHUB_EXTERNAL_QUEUES.",
        )
    return str(next(iter(reached.values())).name)


def _binds(queue: Queue, exchange: str | None, key: str) -> bool:
    bound = (each for each in (queue, *queue.bindings) if each.exchange and exchange in (None, each.exchange.name))
    return any(_matches(each.exchange.type, each.routing_key, key) for each in bound)


def _matches(exchange_type: str, pattern: str, key: str) -> bool:
    if exchange_type != "topic":
        return exchange_type != "direct" or pattern == key
    return matches_topic(pattern, key)


def row_priority(app: Celery, kind: TaskType | None, given: int | None) -> int:
    """A host's tasks keep their order among themselves: to its broker, no priority is priority 0."""
    if kind and kind.native:
        return DEFAULT_PRIORITY if given is None else given
    if given is None and not (_lowest_first(app) or highest_priority(app)):
        return DEFAULT_PRIORITY
    return celery_priority(app, kind, max(0, min(int(given or 0), TOP_PRIORITY)))


def celery_priority(app: Celery, kind: TaskType | None, priority: int) -> int:
    """From a row's scale to the one that a task's author uses, or back."""
    return TOP_PRIORITY - priority if not (kind and kind.native) and _lowest_first(app) else priority


@cache
def _lowest_first(app: Celery) -> bool:
    return bool(app.connection_for_write().transport.driver_type == "redis")


@cache
def highest_priority(app: Celery) -> int:
    """The highest priority that the host's own queues have; 0 if they have none."""
    queues = app.conf.task_queues or ()
    declared = (
        q.max_priority or (q.queue_arguments or {}).get("x-max-priority") for q in queues if isinstance(q, Queue)
    )
    return int(max(filter(None, (app.conf.task_queue_max_priority, *declared)), default=0))
