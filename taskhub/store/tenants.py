"""Tenants and their API keys."""

import secrets
from hashlib import sha256
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q

from taskhub import clock
from taskhub.errors import InvalidInput
from taskhub.models import DEFAULT_TENANT, ApiKey, Tenant

_PREFIX_LENGTH = 11
_known = {DEFAULT_TENANT}


def create(name: str, **limits: Any) -> Tenant:
    return _save(Tenant(name=name.strip().lower(), **limits))


def update(name: str, **limits: Any) -> Tenant:
    tenant = get(name)
    for field, value in limits.items():
        setattr(tenant, field, value)
    return _save(tenant)


def _save(tenant: Tenant) -> Tenant:
    try:
        tenant.full_clean()
    except ValidationError as error:
        raise InvalidInput.of_fields(error.message_dict) from None
    tenant.save()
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


def create_key(tenant: str | None = None, role: str = ApiKey.Role.TENANT, label: str = "") -> str:
    """Make a key and return it. Only its hash is kept, so it cannot be shown again."""
    key = f"th_{secrets.token_hex(24)}"
    owner = get(tenant or DEFAULT_TENANT) if role == ApiKey.Role.TENANT else None
    ApiKey.objects.create(prefix=key[:_PREFIX_LENGTH], digest=key_digest(key), role=role, tenant=owner, label=label)
    return key


def key_digest(key: str) -> str:
    # A fast hash is enough: a key is 192 random bits, not something that a person chose.
    return sha256(key.encode(errors="replace")).hexdigest()


def find_key(key: str) -> ApiKey | None:
    working = Q(expires_at__isnull=True) | Q(expires_at__gt=clock.utcnow())
    return ApiKey.objects.filter(working, digest=key_digest(key)).select_related("tenant").first()
