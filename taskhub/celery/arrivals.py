"""Incoming messages become tasks. One that cannot is kept, with the reason."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from taskhub.celery import submissions
from taskhub.celery.messages import Received
from taskhub.errors import IdempotencyConflict, InvalidInput, TaskhubError
from taskhub.models.messages import Envelope, KeptMessage, Subscription
from taskhub.store import db, outbox, payloads, transitions
from taskhub.store.records import NewTask

Arrival = tuple[Subscription, Envelope]


@db.transactional
def accept(arrivals: Sequence[Arrival]) -> int:
    """Store each as a task, or else as a kept message. Returns how many were kept."""
    ready = []
    for arrival in arrivals:
        try:
            ready.append((arrival, _task(*arrival)))
        except db.UNAVAILABLE:
            raise
        except Exception as error:  # a type's own validators may raise anything
            reject(arrival, str(error) if isinstance(error, TaskhubError) else repr(error))
    kept = len(arrivals) - len(ready)
    try:
        transitions.submit([task for _, task in ready])
    except IdempotencyConflict:
        for arrival, task in ready:
            try:
                transitions.submit([task])
            except IdempotencyConflict as conflict:
                reject(arrival, f"Its message_id came before with another body, which became task {conflict.task_id}.")
                kept += 1
    return kept


def reject(arrival: Arrival, detail: str) -> None:
    subscription, message = arrival
    outbox.keep([message], KeptMessage.Reason.INVALID, detail, tenant=subscription.tenant, type=subscription.type)


def _task(subscription: Subscription, message: Envelope) -> NewTask:
    value, headers = _value(message), json.loads(message.headers)
    submission = {"type": subscription.type, "payload": {subscription.into: value} if subscription.into else value}
    if message.message_id:
        # With the sender, so that no tenant can use up the ids of another that shares the exchange.
        identity = [subscription.type, subscription.exchange, headers.get(outbox.TENANT_HEADER), message.message_id]
        submission["idempotencyKey"] = f"message:{sha256(payloads.dump(identity).encode()).hexdigest()[:40]}"
    actor = f"message:{subscription.exchange}"[:255]
    task = submissions.prepare(submission, subscription.tenant, actor, public_only=False)
    task.options["message"] = Received(message.exchange, message.routing_key, message.message_id, headers)._asdict()
    return task


def _value(message: Envelope) -> Any:
    try:
        text = bytes(message.body).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("The body is not UTF-8 text.") from None
    if not message.content_type.partition(";")[0].strip().lower().endswith(("/json", "+json")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The body is not the JSON that its content type says: {error}.") from None
