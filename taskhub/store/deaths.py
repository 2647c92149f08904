"""What a death leaves behind: an entry in the dead-letter queue, and a message for the dead-letter exchange."""

from collections import Counter
from collections.abc import Sequence

from taskhub import clock
from taskhub.models import DeadLetter, Event, Outbox, Task
from taskhub.store import ids, payloads
from taskhub.store.records import Failure

EXCHANGE = "taskhub.dlx"
POLICY_ACTOR = "policy:dead-letters"


def _rounds(tasks: Sequence[Task]) -> Counter[str]:
    rounds: Counter[str] = Counter()
    replays = Event.objects.filter(task_id__in=[task.id for task in tasks], event="replayed").order_by("id")
    for task_id, actor in replays.values_list("task_id", "actor"):
        rounds[task_id] = rounds[task_id] + 1 if actor == POLICY_ACTOR else 0
    return rounds


def record(tasks: Sequence[Task], failure: Failure) -> None:
    now, rounds = clock.utcnow(), _rounds(tasks)
    DeadLetter.objects.bulk_create(
        DeadLetter(
            task_id=task.id,
            tenant=task.tenant,
            type=task.type,
            queue=task.queue,
            lane=task.lane,
            cause=failure.cause,
            group=failure.group(task.type),
            rounds=rounds[task.id],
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
