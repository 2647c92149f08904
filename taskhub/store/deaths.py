"""What a death leaves behind: an entry in the dead-letter queue, and a message for the dead-letter exchange."""

from collections.abc import Sequence

from taskhub import clock
from taskhub.models import DeadLetter, Outbox, Task
from taskhub.store import ids, payloads
from taskhub.store.records import Failure

EXCHANGE = "taskhub.dlx"


def record(tasks: Sequence[Task], failure: Failure) -> None:
    now = clock.utcnow()
    DeadLetter.objects.bulk_create(
        DeadLetter(
            task_id=task.id,
            tenant=task.tenant,
            type=task.type,
            queue=task.queue,
            cause=failure.cause,
            group=failure.group(task.type),
            died_at=now,
        )
        for task in tasks
    )
    Outbox.objects.bulk_create(
        Outbox(
            tenant=task.tenant,
            exchange=EXCHANGE,
            routing_key=task.type.encode()[:255].decode(errors="ignore"),
            message_id=ids.task_id(),
            content_type="application/json",
            created_at=now,
            body=payloads.dump(
                {
                    "id": task.id,
                    "type": task.type,
                    "tenant": task.tenant,
                    "queue": task.queue,
                    "attempts": task.attempts,
                    "error": failure.summary(),
                    "diedAt": now.isoformat(),
                }
            ).encode(),
        )
        for task in tasks
    )
