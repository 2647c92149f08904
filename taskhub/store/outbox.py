"""Outgoing messages: checking them, holding them until the broker confirms, and keeping those that get nowhere."""

import math
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from django.db.models.functions import Length
from pydantic import Field
from pydantic_core import to_jsonable_python

from taskhub import clock, conf
from taskhub.errors import InvalidInput
from taskhub.models.messages import Envelope, KeptMessage, Outbox
from taskhub.portions import portions
from taskhub.store import db, ids, payloads

JSON, TEXT, BINARY = "application/json", "text/plain", "application/octet-stream"
TENANT_HEADER = "x-taskhub-tenant"

_COLUMNS = "tenant, exchange, routing_key, message_id, content_type, created_at, headers, body"
_HEADER_BYTES = 16 * 1024
_KEPT_BYTES = 4 * conf.MIB  # what a database with default settings takes in one statement
_TURN = 500  # messages of one exchange, before the next is served


class Settings(conf.Section):
    message_tries: int = Field(default=6, ge=1, le=12)


def short_string(text: Any, field: str) -> str:
    """AMQP's names, keys and ids."""
    if not isinstance(text, str) or not text.isprintable() or len(text.encode()) > 255:
        raise InvalidInput.of(field, "It must be text of at most 255 bytes, without control characters.")
    return text


def check_exchange(name: str) -> str:
    name = short_string(name, "exchange").strip()
    if not name:
        raise InvalidInput.of(
            "exchange", "Name an exchange. The default one reaches every queue, so it is not allowed."
        )
    if name.lower().startswith(("taskhub.", "celeryev")) or name.lower().endswith(".pidbox"):
        raise InvalidInput.of("exchange", f"{name!r} belongs to taskhub or Celery. Use an exchange of your own.")
    return name


def key_from(source: Any, name: str, field: str) -> str:
    """The routing key that a body or headers hold under `name`, in which dots may lead into nested objects."""
    value = source
    for part in [name] if isinstance(source, Mapping) and name in source else name.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    value = to_jsonable_python(value, fallback=lambda _: None)  # an enum, a UUID or a date stands for its text
    if not isinstance(value, str | int):
        raise InvalidInput.of(field, f"The message has no text or whole number under {name[:80]!r} to route by.")
    return value if isinstance(value, str) else payloads.dump(value)


def put(tenant: str, exchange: str, key: str, body: Any, headers: Mapping[str, Any], message_id: str | None) -> str:
    """Add a message to the outbox, in the caller's transaction, and return its id."""
    content_type, data = _encode(body)
    message_id = short_string(message_id, "messageId") if message_id else ids.task_id()
    stored = payloads.encode({**_checked(headers), TENANT_HEADER: tenant}, "headers", _HEADER_BYTES)
    address = (tenant, check_exchange(exchange), short_string(key, "routingKey"))
    _add([(*address, message_id, content_type, clock.now(), stored, data)])
    return message_id


def _add(rows: Sequence[tuple[Any, ...]]) -> None:
    db.insert("taskhub_outbox", f"{_COLUMNS}, refusals, retry_at", [(*row, 0, 0) for row in rows])


def _encode(body: Any) -> tuple[str, bytes]:
    limit = conf.settings().max_payload_bytes
    if not isinstance(body, str | bytes):
        return JSON, payloads.encode(body, "body", limit, to_jsonable_python).encode()
    try:
        data = body.encode() if isinstance(body, str) else body
    except UnicodeEncodeError:
        raise InvalidInput.of("body", "It holds half of a surrogate pair, which is not valid Unicode.") from None
    payloads.check_size(len(data), "body", limit)
    return TEXT if isinstance(body, str) else BINARY, data


def _checked(headers: Mapping[str, Any]) -> Mapping[str, Any]:
    for name, value in headers.items():
        # RabbitMQ reads CC and BCC as further routing keys.
        if short_string(name, "headers") in ("CC", "BCC") or name.lower().startswith("x-taskhub-"):
            raise InvalidInput.of("headers", f"The name {name!r} is reserved.")
        number = abs(value) < 2**63 if isinstance(value, int) else isinstance(value, float) and math.isfinite(value)
        if not number and not isinstance(value, str):
            raise InvalidInput.of("headers", f"{name!r} must be text, a 64-bit number, true or false.")
    return headers


def next_turn(after_exchange: str) -> list[list[int]]:
    """The ids of the next exchange's due messages, in portions to send. One that was refused before goes alone."""
    due = Outbox.objects.filter(retry_at__lte=clock.now()).order_by("exchange", "retry_at", "id")
    heads = due.values_list("exchange", "refusals", "id")
    head = heads.filter(exchange__gt=after_exchange).first() or heads.first()
    if head is None:
        return []
    exchange, refusals, head_id = head
    if refusals:
        return [[head_id]]
    # Ordered by the exchange too, MariaDB would sort its whole backlog for each turn.
    fresh = Outbox.objects.filter(exchange=exchange, retry_at__lte=0).order_by("retry_at", "id")
    sizes = fresh.values_list("id", Length("body"))[:_TURN]
    return [[row[0] for row in portion] for portion in portions(sizes, itemgetter(1))]


def load(message_ids: Sequence[int]) -> list[Outbox]:
    return list(Outbox.objects.filter(id__in=message_ids).order_by("id"))


def remove(rows: Sequence[Outbox]) -> None:
    db.delete("taskhub_outbox", [row.id for row in rows])


def postpone(rows: Sequence[Outbox], detail: str) -> None:
    """Note a refusal: each is tried again after 1, 4, 16… seconds, and kept once its tries are spent."""
    for row in rows:
        if row.refusals + 1 < Settings.get().message_tries:
            Outbox.objects.filter(id=row.id).update(refusals=row.refusals + 1, retry_at=clock.after(4**row.refusals))
        else:
            give_up([row], KeptMessage.Reason.REFUSED, detail)


def give_up(rows: Sequence[Outbox], reason: str, detail: str) -> None:
    keep(rows, reason, detail)
    remove(rows)


def keep(messages: Sequence[Envelope], reason: str, detail: str, type: str = "", tenant: str = "") -> None:
    """`type` and `tenant` are those that an incoming message was meant for."""
    why = (reason, payloads.storable(detail, 2000), type)
    rows = [(tenant or message.tenant, *_row(message)[1:], len(message.body), *why) for message in messages]
    db.insert("taskhub_keptmessage", f"{_COLUMNS}, size, reason, detail, type", rows)


def put_back(messages: Sequence[KeptMessage]) -> None:
    _add([_row(message) for message in messages])


def _row(m: Envelope) -> tuple[Any, ...]:
    created_at, body = (
        clock.to_micros(m.created_at),
        bytes(m.body[: max(_KEPT_BYTES, conf.settings().max_payload_bytes)]),
    )
    return m.tenant, m.exchange, m.routing_key, m.message_id, m.content_type, created_at, m.headers, body
