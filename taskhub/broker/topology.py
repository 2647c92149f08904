"""taskhub's own queues and exchanges. All are named `taskhub.…`, so that none clashes with a host's."""

from functools import lru_cache
from hashlib import blake2b

from kombu import Exchange, Queue

from taskhub import conf
from taskhub.models.messages import Subscription
from taskhub.store import deaths
from taskhub.store.records import TOP_PRIORITY

PREFIX = "taskhub."
WORK_PREFIX = "taskhub.work."
DEAD_QUEUE = "taskhub.dead"

# Classic, and said so, since a virtual host may default to quorum queues. Rows give the durability.
_CLASSIC = {"x-queue-type": "classic"}


@lru_cache(maxsize=1024)
def work_queue(name: str) -> Queue:
    physical = WORK_PREFIX + name
    arguments = {**_CLASSIC, "x-max-priority": TOP_PRIORITY, "x-dead-letter-exchange": deaths.EXCHANGE}
    return Queue(physical, Exchange("taskhub.work"), routing_key=physical, queue_arguments=arguments)


def dead_queue() -> Queue:
    """Gets every message of the dead-letter exchange, and drops the oldest when full."""
    arguments = {**_CLASSIC, "x-max-length": conf.settings().dead_queue_length}
    return Queue(DEAD_QUEUE, Exchange(deaths.EXCHANGE, type="topic"), routing_key="#", queue_arguments=arguments)


def inbox(subscription: Subscription) -> Queue:
    """Where a subscription's messages wait for the dispatcher. The name is readable, and its end makes it unique."""
    parts = (subscription.exchange, subscription.type, subscription.tenant)
    readable = ".".join(parts).encode()[:200].decode(errors="ignore")
    digest = blake2b("\0".join(parts).encode(), digest_size=4).hexdigest()
    return Queue(f"{PREFIX}in.{readable}.{digest}", queue_arguments=dict(_CLASSIC))
