"""Delivers the running task's webhook, and turns the answer into success, a retry or a permanent failure."""

import time
from datetime import datetime
from http.client import HTTPException
from typing import Any
from urllib.parse import quote

from celery import current_task
from django.utils.http import parse_http_date_safe
from pydantic import Field, HttpUrl

import taskhub
from taskhub import conf
from taskhub.builtin import http, signing
from taskhub.celery.context import current
from taskhub.errors import PermanentError
from taskhub.store import payloads

_WORTH_RETRYING = (408, 409, 425, 429, *range(500, 600))
_LONGEST_RETRY_AFTER = 86_400


class Webhooks(conf.Section):
    webhook_timeout_seconds: float = Field(default=15, gt=0, le=600)


class DeliveryFailed(Exception):
    """Another attempt may succeed."""


def event(type: str, at: datetime, data: dict[str, Any]) -> dict[str, Any]:
    """A body in the shape that Standard Webhooks recommends."""
    return {"type": type, "timestamp": at.isoformat().replace("+00:00", "Z"), "data": data}


def deliver(url: HttpUrl, event: dict[str, Any]) -> dict[str, Any]:
    """Errors name only the host, since the rest of a URL often holds a token."""
    me, body = current(), payloads.dump(event)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"taskhub/{taskhub.__version__}",
        **signing.headers(me.tenant, quote(me.id, safe=""), body),
    }
    try:
        reply = http.post(str(url), headers, body.encode(), Webhooks.get().webhook_timeout_seconds)
    except OSError as error:
        raise DeliveryFailed(f"The request to {url.host} failed: {error}.") from error
    except HTTPException:
        raise DeliveryFailed(f"{url.host} did not answer in HTTP.") from None
    text = reply.body.decode(errors="replace")
    if 200 <= reply.status < 300:
        return {"delivered": "webhook", "status": reply.status, "reply": text}
    problem = f"{url.host} answered {reply.status}."
    if 300 <= reply.status < 400:
        raise PermanentError(f"{problem} Redirects are not followed: use the URL that it points to.")
    problem = f"{problem}\n{text[:500]}".rstrip()
    if reply.status not in _WORTH_RETRYING:
        raise PermanentError(problem)
    if (wait := _seconds(reply.headers.get("Retry-After", "").strip())) > 0:
        raise current_task.retry(exc=DeliveryFailed(problem), countdown=min(wait, _LONGEST_RETRY_AFTER))
    raise DeliveryFailed(problem)


def _seconds(retry_after: str) -> float:
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    return (parse_http_date_safe(retry_after) or 0) - time.time()
