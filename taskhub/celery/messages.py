"""`publish()`: a message to other services, sent only if the caller's transaction commits."""

from typing import Any

from taskhub import clock, conf
from taskhub.celery.context import running


def publish(exchange: str, body: Any, routing_key: str = "") -> str:
    """Put a JSON message in the outbox, and return its id."""
    from taskhub.models import DEFAULT_TENANT, Outbox
    from taskhub.store import ids, payloads

    attempt = running.get()
    message = Outbox.objects.create(
        tenant=attempt.row.tenant if attempt else DEFAULT_TENANT,
        exchange=exchange,
        routing_key=routing_key,
        message_id=ids.task_id(),
        content_type="application/json",
        created_at=clock.utcnow(),
        body=payloads.encode(body, "body", conf.settings().max_payload_bytes).encode(),
    )
    return str(message.message_id)
