"""`callbackUrl`: the transaction that finishes a task also inserts the task that tells of it."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver
from pydantic import HttpUrl

from taskhub.backoff import Backoff
from taskhub.builtin import webhooks
from taskhub.celery.decorator import installed_app, task
from taskhub.models import Task
from taskhub.store import payloads, signals, transitions
from taskhub.store.records import TOP_PRIORITY, NewTask

CALLBACK = "taskhub.callback"

# A submitter cannot choose these, so they outlast a receiver's outage of an hour and a half.
_RETRIES = 8
_BACKOFF = Backoff(initial=2, multiplier=3, max=3600)


@task(name=CALLBACK, max_retries=_RETRIES, backoff=_BACKOFF, secret="url")
def callback(url: HttpUrl, event: dict[str, Any]) -> dict[str, Any]:
    """Tell a task's `callbackUrl` that it has finished."""
    return webhooks.deliver(url, event)


@receiver(signals.finished)
def _call_back(tasks: Sequence[Task], **_: Any) -> None:
    urls = ((row, (payloads.load(row.options) or {}).get("callbackUrl")) for row in tasks)
    if callbacks := [_callback_of(row, url) for row, url in urls if url]:
        transitions.submit(callbacks)


def _callback_of(row: Task, url: str) -> NewTask:
    return NewTask(
        type=CALLBACK,
        payload=payloads.dump({"url": url, "event": _event(row)}),
        # The queue of a task that never started may have no worker, which may be why it did not.
        queue=row.queue if row.attempts else installed_app().conf.task_default_queue,
        tenant=row.tenant,
        priority=min(row.priority + 1, TOP_PRIORITY),  # ahead of the backlog that the task came from
        max_retries=_RETRIES,
        actor=f"task:{row.id}"[:255],
        options={"backoff": _BACKOFF.model_dump(), "secret": ["url"]},
    )


def _event(row: Task) -> dict[str, Any]:
    """The task as it is now: by the time of delivery it may have been replayed or deleted."""
    assert row.finished_at is not None
    data = {
        "id": row.id,
        "type": row.type,
        "tenant": row.tenant,
        "status": row.status,
        "attempts": row.attempts,
        "idempotencyKey": row.idempotency_key,
        "result": payloads.load(row.result) if row.status == "succeeded" else None,
        "error": payloads.shown_error(row.error),
    }
    return webhooks.event(f"task.{row.status}", row.finished_at, data)
