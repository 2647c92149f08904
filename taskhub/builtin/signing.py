"""Tenants' webhook secrets, and signatures by the Standard Webhooks scheme."""

import secrets
from base64 import b64encode
from datetime import timedelta

from standardwebhooks import Webhook

from taskhub import clock
from taskhub.models.files import WebhookSecret
from taskhub.store import db


def _new_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


def secret_of(tenant: str) -> WebhookSecret:
    """It is made when it is first needed."""
    return WebhookSecret.objects.get_or_create(tenant_id=tenant, defaults={"secret": _new_secret()})[0]


@db.transactional
def rotate(tenant: str, overlap: timedelta) -> WebhookSecret:
    """Replace the secret. For `overlap`, deliveries also carry the old one's signature, so no receiver misses any."""
    row = WebhookSecret.objects.select_for_update().get(pk=secret_of(tenant).pk)
    row.secret, row.previous, row.previous_expires_at = _new_secret(), row.secret, clock.utcnow() + overlap
    row.save()
    return row


def headers(tenant: str, message_id: str, body: str) -> dict[str, str]:
    row, now = secret_of(tenant), clock.utcnow()
    overlapping = row.previous_expires_at is not None and now < row.previous_expires_at
    keys = [row.secret, row.previous] if overlapping else [row.secret]
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(key).sign(message_id, now, body) for key in keys),
    }
