"""Messages a second, into tasks through a subscription and out through the outbox.

Each direction works off a backlog, with no worker running. Then every message is looked for where it should be.
"""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pika
from pika.adapters.blocking_connection import BlockingChannel

from benchmarks import rig, task_types
from taskhub import conf, messages, publish
from taskhub.broker import topology
from taskhub.models import Outbox, Task
from taskhub.models.messages import Subscription
from taskhub.store import db
from tests.harness.cluster import Cluster
from tests.servers import Process, wait_for

LOADS = ((20_000, 100), (600, conf.MIB - 100))  # how many messages, and the bytes of each
REPEATED = 100  # one incoming message in this many is sent twice, and must make one task


def body(number: int, size: int) -> dict[str, str]:
    return {"value": f"{number} ".ljust(size, "x")}


@contextmanager
def leading(cluster: Cluster) -> Iterator[Process]:
    """A dispatcher that resigns at the end, so that the next need not wait out its lease."""
    yield (dispatcher := cluster.dispatcher())
    dispatcher.stop()


def inward(cluster: Cluster, channel: BlockingChannel, count: int, size: int) -> str:
    exchange = f"in-{size}"
    subscription = messages.add_subscription(type=task_types.nothing.name, exchange=exchange)
    with leading(cluster):
        wait_for(lambda: Subscription.objects.get(id=subscription.id).bound, "the subscription's queue")
    sent = [*range(0, count, REPEATED), *range(count)]
    for number in sent:
        properties = pika.BasicProperties("application/json", message_id=str(number), delivery_mode=2)
        channel.basic_publish(exchange, "key", json.dumps(body(number, size)), properties)

    def queue() -> pika.spec.Queue.DeclareOk:
        return channel.queue_declare(topology.inbox(subscription).name, passive=True).method

    wait_for(lambda: queue().message_count == len(sent), "the broker to hold them all")
    tasks = Task.objects.filter(actor=f"message:{exchange}")
    with leading(cluster) as dispatcher:
        wait_for(lambda: queue().consumer_count, "the dispatcher to consume")
        figures = timed(dispatcher, len(sent), size, lambda: not queue().message_count and tasks.count() >= count)
    stored = []
    for batch in db.batches(list(tasks.values_list("id", flat=True)), 50):
        for payload, options in Task.objects.filter(id__in=batch).values_list("payload", "options"):
            stored.append(number := int(json.loads(options)["message"]["message_id"]))
            expect(json.loads(payload) == body(number, size), f"The task of message {number} has another payload.")
    expect(sorted(stored) == list(range(count)), "A message made no task, or two.")
    expect(not queue().message_count, "Some messages were never acknowledged.")
    return figures


def outward(cluster: Cluster, channel: BlockingChannel, count: int, size: int) -> str:
    name = f"out-{size}"
    channel.exchange_declare(name, "topic", durable=True)
    channel.queue_declare(name, durable=True)
    channel.queue_bind(name, name, "wanted.*")
    with leading(cluster) as dispatcher:
        started = time.monotonic()
        with db.atomic():
            sent = [publish(name, body(number, size), "wanted.here") for number in range(count)]
        published = count / (time.monotonic() - started)
        figures = timed(dispatcher, count, size, lambda: not Outbox.objects.exists())
    held = channel.queue_declare(name, passive=True).method.message_count
    expect(held == count, f"The queue holds {held:,} messages, and {count:,} were published.")
    for number, (_, properties, data) in zip(range(count), channel.consume(name, auto_ack=True), strict=False):
        arrived = (properties.message_id, properties.delivery_mode, json.loads(data))
        expect(arrived == (sent[number], 2, body(number, size)), f"Message {number} is changed, or out of order.")
    channel.cancel()
    return f"{figures}; publish() wrote {published:,.0f}/s"


def timed(dispatcher: Process, count: int, size: int, done: Callable[[], bool]) -> str:
    process, memory, started = rig.family(dispatcher)[0], [], time.monotonic()
    wait_for(lambda: memory.append(process.memory_info().rss) or done(), "the last message", 120)
    rate = count / (time.monotonic() - started)
    return f"{rate:6,.0f}/s, {rate * size / 1e6:5.1f} MB/s; the dispatcher took at most {max(memory) / 1e6:.0f} MB"


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(otherwise)


def main() -> None:
    logging.getLogger("pika").setLevel(logging.WARNING)
    with (
        rig.cluster("mysql", *rig.ROOMY) as cluster,
        pika.BlockingConnection(pika.URLParameters(f"{cluster.broker_url}?heartbeat=0")) as connection,
    ):
        for count, size in LOADS:
            for name, measure in (("in", inward), ("out", outward)):
                figures = measure(cluster, connection.channel(), count, size)
                print(f"{name:3} {count:6,} of {size:9,} bytes: {figures}", flush=True)
        expect(not messages.kept().exists(), "Some messages got nowhere.")


if __name__ == "__main__":
    main()
