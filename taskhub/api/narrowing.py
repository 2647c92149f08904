"""Filters that choose many things at once, held to what the caller may see and can have meant."""

from typing import TypeVar

from taskhub import dlq, messages
from taskhub.api.base import View
from taskhub.api.callers import Caller
from taskhub.api.errors import Forbidden
from taskhub.errors import InvalidInput

_Filters = TypeVar("_Filters", bound=dlq.Filters | messages.Filters)


def narrowed(filters: _Filters, caller: Caller) -> _Filters:
    if caller.tenant and filters.tenant not in (None, caller.tenant):
        raise Forbidden(f"This request acts as tenant {caller.tenant!r}, and so cannot name another.")
    filters.tenant = caller.tenant or filters.tenant
    return filters


def for_purge(view: View, model: type[_Filters]) -> _Filters:
    """An empty body may be a file of filters that failed to be written, so it does not count as "no filter"."""
    filters = narrowed(view.body(model), view.caller)
    if not view.request._request.body:
        raise InvalidInput.of("body", "Send filters, or {} to purge everything.")
    return filters
