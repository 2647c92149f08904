"""Other services' exchanges on RabbitMQ, and taskhub's queues on them.

A refusal closes the channel that met it, so each function here takes a channel of its own.
"""

import logging

from amqp.exceptions import NotFound, PreconditionFailed
from kombu import Connection

from taskhub.broker import topology
from taskhub.models.messages import Subscription

log = logging.getLogger(__name__)


def speaks_amqp(connection: Connection) -> bool:
    return bool(connection.transport.driver_type == "amqp")


def ensure_exchange(connection: Connection, name: str) -> None:
    """Take an exchange as it is, whatever its type. Only one that does not exist is declared, as a durable topic."""
    with connection.channel() as channel:
        try:
            channel.exchange_declare(name, "topic", passive=True)
        except NotFound:
            channel.exchange_declare(name, "topic", durable=True, auto_delete=False)


def ensure_dead_queue(connection: Connection) -> None:
    with connection.channel() as channel:
        queue = topology.dead_queue().bind(channel)
        try:
            queue.declare()
        except PreconditionFailed as error:
            log.warning("%s keeps the length that it was made with; delete it to change that. %s", queue.name, error)
            queue.queue_bind()


def bind(connection: Connection, subscription: Subscription) -> None:
    """Give a subscription its queue, bound by its keys and no longer by those that it had before."""
    queue = topology.inbox(subscription)
    if subscription.keys:
        ensure_exchange(connection, subscription.exchange)
    with connection.channel() as channel:
        queue.bind(channel).queue_declare()
        for key in subscription.keys:
            channel.queue_bind(queue.name, subscription.exchange, key)
        for key in set(subscription.bound) - set(subscription.keys):
            channel.queue_unbind(queue.name, subscription.exchange, key)


def delete_if_drained(connection: Connection, subscription: Subscription) -> bool:
    with connection.channel() as channel:
        try:
            channel.queue_delete(topology.inbox(subscription).name, if_unused=True, if_empty=True)
        except PreconditionFailed:
            return False
    return True
