"""Dead tasks made in bulk, and another service that speaks AMQP through pika."""

import pika

from taskhub import clock
from taskhub.celery import submissions
from taskhub.models import Task
from taskhub.store import db, ids, tally, transitions
from taskhub.store.records import Failure
from tests.servers import wait_for

DECLARING = "tasks,tests.task_types,tests.queues.declared"


@db.transactional
def bury(count=1, error="It failed.", type="echo", tenant="default", payload=None, cause="exception", **submission):
    """Tasks that die through the real transition, with no worker."""
    submission |= {"type": type, "payload": payload}
    tasks = [submissions.prepare(submission, tenant, public_only=False) for _ in range(count)]
    transitions.submit(tasks)
    return kill([task.id for task in tasks], error, cause)


def kill(task_ids, error="It failed.", cause="exception"):
    claim = ids.nonce()
    for batch in db.batches(task_ids):
        sql = "UPDATE {by_id} SET status = 'running', attempts = attempts + 1, claim = %s, started_at = %s "
        db.execute(sql + "WHERE id IN (...)", (claim, clock.now()), batch)
    for task_id in task_ids:
        transitions.fail(task_id, claim, Failure(cause, "ValueError", error, f"Traceback: {error}"), None)
    while tally.run():
        pass
    return task_ids


def statuses(task_ids):
    found = dict(Task.objects.filter(id__in=task_ids).values_list("id", "status"))
    return [found.get(task_id) for task_id in task_ids]


class OtherService:
    def __init__(self, url):
        self.connection = pika.BlockingConnection(pika.URLParameters(f"{url}?heartbeat=0"))
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def send(self, exchange, key, body, **properties):
        self.channel.basic_publish(exchange, key, body, pika.BasicProperties(**properties), mandatory=True)

    def listen(self, exchange, key="#", kind="topic", **arguments):
        """Returns the name of a new queue that is bound to the exchange."""
        self.channel.exchange_declare(exchange, kind, durable=True)
        queue = self.channel.queue_declare("", exclusive=True, arguments=arguments).method.queue
        self.channel.queue_bind(queue, exchange, key)
        return queue

    def waiting(self, queue):
        return self.channel.queue_declare(queue, passive=True).method.message_count

    def take(self, queue, count):
        """The properties and bodies in a queue, which must come to hold exactly `count`."""
        wait_for(lambda: self.waiting(queue) >= count, f"{count} messages")
        assert self.waiting(queue) == count
        return [self.channel.basic_get(queue, auto_ack=True)[1:] for _ in range(count)]
