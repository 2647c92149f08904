"""A stream outlives the check that let it in, so its key or login is checked again and again."""

from collections.abc import Set
from importlib import import_module
from itertools import count
from typing import NamedTuple, Self

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest

from taskhub import clock
from taskhub.api.callers import Caller, identify
from taskhub.api.errors import Refusal
from taskhub.models import ApiKey
from taskhub.store import db

_LOGINS_PER_CHECK = 20  # each takes three queries, while one query does for all keys


class Access(NamedTuple):
    key: str | None  # its prefix
    session: str | None
    role: str
    tenant: str | None  # None for an operator, whichever tenant it watches

    @classmethod
    def of(cls, caller: Caller, request: HttpRequest) -> Self:
        tenant = None if caller.operator else caller.tenant
        if caller.key:
            return cls(caller.key.prefix, None, caller.role, tenant)
        return cls(None, request.session.session_key, caller.role, tenant)


class Guard:
    def __init__(self) -> None:
        self._turns = count(1)
        self._checked: dict[Access, int] = {}

    def ended(self, held: Set[Access]) -> set[Access]:
        """Those of `held` that no longer give what they gave. Logins take turns."""
        keys = {access for access in held if access.key}
        self._checked = {access: self._checked.get(access, 0) for access in held - keys}
        logins = sorted(self._checked, key=self._checked.__getitem__)[:_LOGINS_PER_CHECK]
        self._checked |= dict.fromkeys(logins, next(self._turns))
        return (keys - _working_keys(keys)) | {access for access in logins if not _logged_in(access)}


def _working_keys(keys: Set[Access]) -> set[Access]:
    rows = ApiKey.objects.exclude(expires_at__lte=clock.utcnow()).values_list("prefix", "role", "tenant")
    return {
        Access(prefix, None, role, None if role == ApiKey.Role.OPERATOR else tenant)
        for batch in db.batches([access.key for access in keys])
        for prefix, role, tenant in rows.filter(prefix__in=batch)
    }


def _logged_in(access: Access) -> bool:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(access.session)
    request.user = get_user(request)
    try:
        caller = identify(request)
    except Refusal:
        return False
    return (caller.role, caller.tenant) == (access.role, access.tenant)
