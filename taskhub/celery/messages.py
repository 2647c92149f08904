"""Messages, as a program sees them: sending one, and asking which one a task came from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from taskhub.celery.context import running
from taskhub.celery.decorator import installed_app
from taskhub.errors import InvalidInput


class Received(NamedTuple):
    exchange: str
    routing_key: str
    message_id: str
    headers: dict[str, Any]


def publish(
    exchange: str,
    body: Any,
    routing_key: str | None = None,
    *,
    routing_field: str | None = None,
    routing_header: str | None = None,
    headers: Mapping[str, Any] | None = None,
    message_id: str | None = None,
    tenant: str | None = None,
) -> str:
    """Send a message if the current transaction commits, and return its id.

    A string goes as text, bytes as they are, and anything else as JSON. The routing key is `routing_key`, or the value
    of the body's field `routing_field`, or that of the header `routing_header`.
    """
    installed_app()
    from taskhub.models import DEFAULT_TENANT
    from taskhub.store import outbox, tenants

    if [routing_key, routing_field, routing_header].count(None) < 2:
        raise InvalidInput.of("routingKey", "Give only one of the routing key, a field and a header to route by.")
    if routing_field is not None:
        routing_key = outbox.key_from(body, routing_field, "routingField")
    elif routing_header is not None:
        routing_key = outbox.key_from(headers, routing_header, "routingHeader")
    attempt = running.get()
    owner = tenants.existing_name(tenant) if tenant else attempt.row.tenant if attempt else DEFAULT_TENANT
    return outbox.put(owner, exchange, "" if routing_key is None else routing_key, body, headers or {}, message_id)


def received() -> Received | None:
    """The message that the running task was made from, if any."""
    attempt = running.get()
    facts = attempt.policy.options.get("message") if attempt else None
    return Received(**facts) if facts else None
