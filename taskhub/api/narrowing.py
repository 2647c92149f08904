"""Filters that name a tenant, held to what the caller may see."""

from typing import TypeVar

from taskhub import dlq, messages
from taskhub.api.callers import Caller
from taskhub.api.errors import Forbidden

_Filters = TypeVar("_Filters", bound=dlq.Filters | messages.Filters)


def narrowed(filters: _Filters, caller: Caller) -> _Filters:
    if caller.tenant and filters.tenant not in (None, caller.tenant):
        raise Forbidden(f"This request acts as tenant {caller.tenant!r}, and so cannot name another.")
    filters.tenant = caller.tenant or filters.tenant
    return filters
