"""Tenants, their API keys, and which logins act for all of them."""

import secrets
from hashlib import sha256
from typing import Any, NamedTuple

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Q

from taskhub import clock
from taskhub.errors import InvalidInput, TaskhubError
from taskhub.models import DEFAULT_TENANT, ApiKey, Tenant
from taskhub.store import db

OPERATE = "taskhub.operate"

_PREFIX_LENGTH = 11
_known = {DEFAULT_TENANT}


def create(name: str, **limits: Any) -> Tenant:
    tenant = _checked(Tenant(name=name.strip().lower(), **limits))
    try:
        with db.atomic():
            tenant.save(force_insert=True)
    except IntegrityError:
        raise InvalidInput.of("name", f"There is a tenant {tenant.name!r} already.") from None
    return tenant


def update(name: str, **limits: Any) -> Tenant:
    tenant = get(name)
    for field, value in limits.items():
        setattr(tenant, field, value)
    _checked(tenant).save(update_fields=list(limits))  # only these, so that no other change is undone
    return tenant


def lock(name: str) -> None:
    db.query("SELECT 1 FROM taskhub_tenant WHERE name = %s {lock}", (name,))


def _checked(tenant: Tenant) -> Tenant:
    try:
        tenant.clean_fields()
    except ValidationError as error:
        raise InvalidInput.of_fields(error.message_dict) from None
    return tenant


def get(name: str) -> Tenant:
    tenant = Tenant.objects.filter(name=name.strip().lower()).first() if name.isprintable() else None
    if tenant is None:
        raise InvalidInput.of("tenant", f"There is no tenant {name[:80]!r}. Create it with `taskhub tenant create`.")
    return tenant


def existing_name(name: str) -> str:
    """The tenant's exact name. Costs a query only the first time."""
    if name not in _known:
        name = get(name).name
        _known.add(name)
    return name


def is_operator(user: Any) -> bool:
    # A host's staff may be its editors or its support desk, so there it also takes a permission.
    return getattr(user, "is_staff", False) and (apps.is_installed("taskhub.standalone") or user.has_perm(OPERATE))


def create_key(tenant: str | None = None, role: str = ApiKey.Role.TENANT, label: str = "", key: str = "") -> str:
    """Make a key, or take one that was generated elsewhere, and return it. Only its hash is kept."""
    key = key or f"th_{secrets.token_hex(24)}"
    owner = get(tenant or DEFAULT_TENANT) if role == ApiKey.Role.TENANT else None
    ApiKey.objects.create(prefix=key[:_PREFIX_LENGTH], digest=key_digest(key), role=role, tenant=owner, label=label)
    return key


def key_digest(key: str) -> str:
    # A fast hash is enough: a key is 192 random bits, not something that a person chose.
    return sha256(key.encode(errors="replace")).hexdigest()


class Key(NamedTuple):
    """A working key, with its tenant's limits on submitting."""

    prefix: str
    role: str
    tenant: str | None
    rate: str | None
    backlog: int | None


def find_key(key: str) -> Key | None:
    rows = db.query(
        "SELECT k.prefix, k.role, t.name, t.rate, t.backlog FROM taskhub_apikey k "
        "LEFT JOIN taskhub_tenant t ON t.name = k.tenant_id "
        "WHERE k.digest = %s AND (k.expires_at IS NULL OR k.expires_at > %s)",
        (key_digest(key), clock.now()),
    )
    found = Key._make(rows[0]) if rows else None
    # A tenant's key that names no tenant must not pass for one that sees them all.
    return None if found and found.role == ApiKey.Role.TENANT and found.tenant is None else found


def revoke_key(key: ApiKey) -> None:
    ends = clock.utcnow()
    ApiKey.objects.filter(Q(expires_at__isnull=True) | Q(expires_at__gt=ends), pk=key.pk).update(expires_at=ends)
    key.refresh_from_db()


@db.transactional
def rotate_key(key: ApiKey, grace_seconds: float) -> str:
    """Make a successor for `key`, which itself works for `grace_seconds` more."""
    ends = clock.to_datetime(clock.after(grace_seconds))
    if not ApiKey.objects.filter(pk=key.pk, expires_at__isnull=True).update(expires_at=ends):
        raise TaskhubError(f"The key {key.prefix} is revoked, rotated or due to expire. Create a new key instead.")
    key.refresh_from_db()
    return create_key(key.tenant_id, key.role, key.label)
