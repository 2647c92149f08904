"""The list of tasks. It never counts or sorts the table: it pages by position, as the API does."""

import re
from dataclasses import replace
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest

from taskhub.models import Count, Status, Task, Tenant
from taskhub.store import listing

BEFORE = "before"
_POSITION = re.compile(r"([0-9]{1,18})_([^\x00]+)")
_LISTED = ("id", "status", "type", "tenant", "queue", "attempts", "created_at", "error")


class _Choice(admin.SimpleListFilter):
    """Offers a column's first values, from the counts. Any other can be searched for. TaskList does the filtering."""

    parameter_name: str
    most = 30

    def names(self) -> Any:
        return Count.objects.filter(n__gt=0).values_list(self.parameter_name, flat=True).distinct()

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        names = {*self.names().order_by(self.parameter_name)[: self.most], self.value()}
        return [(name, name) for name in sorted(filter(None, names))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        return queryset


class _Status(_Choice):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(status, str(label)) for status, label in Status.choices]


class _Type(_Choice):
    title = parameter_name = "type"


class _Queue(_Choice):
    title = parameter_name = "queue"


class _Tenant(_Choice):
    title = parameter_name = "tenant"
    most = 10


FILTERS = (_Status, _Type, _Queue, _Tenant)


class TaskList(ChangeList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Task]:
        """Django's own would apply any lookup that the address names, such as one on the secrets in a payload."""
        self._before = self.params.pop(BEFORE, None)  # so that the links of filters lead to the first page
        self.filter_params.pop(BEFORE, None)
        given = self.get_filters_params()
        if given.keys() - {each.parameter_name for each in FILTERS} or "\0" in "".join(self.params.values()):
            raise IncorrectLookupParameters
        self.filter_specs, self.has_filters, _, _, self.has_active_filters = self.get_filters(request)
        self.clear_all_filters_qs = self.get_query_string(remove=given)
        return self.root_queryset.only(*_LISTED)

    def get_results(self, request: HttpRequest) -> None:
        size, chosen = self.list_per_page, {name: value or None for name, value in self.params.items()}
        statuses = list(filter(None, [chosen.get("status")]))
        wanted = listing.Filter(chosen.get("tenant"), statuses, chosen.get("type"), chosen.get("queue"))
        term = self.query.strip()
        if term and (by_id := list(self.queryset.filter(id__in={term, term.lower()}))):
            self.result_list, found = by_id, []
        else:
            found = listing.newest(_searched(wanted, term), size + 1, self._position())
            rows = self.queryset.in_bulk([task_id for _, task_id in found[:size]])
            self.result_list = [rows[task_id] for _, task_id in found[:size] if task_id in rows]
        self.older_url = len(found) > size and self.get_query_string({BEFORE: "{}_{}".format(*found[size - 1])})
        self.newest_url = self._before and self.get_query_string()
        self.result_count = self.full_result_count = len(self.result_list)
        self.show_admin_actions, self.show_full_result_count = True, False
        self.can_show_all = self.multi_page = False

    def _position(self) -> listing.Position | None:
        if not self._before:
            return None
        if match := _POSITION.fullmatch(self._before):
            return int(match[1]), match[2]
        raise IncorrectLookupParameters


def _searched(wanted: listing.Filter, term: str) -> listing.Filter:
    if not term:
        return wanted
    if not wanted.tenant and Tenant.objects.filter(name=term.lower()).exists():
        return replace(wanted, tenant=term.lower())
    if not wanted.type and (name := Count.objects.filter(type__in={term, term.lower()}).values_list("type")[:1]):
        return replace(wanted, type=name[0][0])
    return replace(wanted, idempotency_key=term)
