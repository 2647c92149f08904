"""Tenants, their limits and their people."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join

from taskhub.admin.base import TabularInline, Undeletable
from taskhub.models import Membership, Tenant
from taskhub.store import counts


class TenantForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_name(self) -> str:
        return str(self.cleaned_data["name"]).lower()


class Members(TabularInline):
    model = Membership
    raw_id_fields = ["user"]
    extra = 0
    verbose_name = "member"


@admin.register(Tenant)
class TenantAdmin(Undeletable):
    """A tenant is never deleted or renamed: its tasks hold its name, and would pass to the next tenant to have it."""

    form = TenantForm
    inlines = [Members]
    list_display = ["name", "paused", "rate", "start_rate", "concurrency", "backlog"]
    list_filter = ["paused"]
    ordering = ["name"]
    search_fields = ["name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Tenant | None = None) -> list[str]:
        return ["name", "tasks"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Tenant | None = None) -> list[Any]:
        return [*self.list_display, *(["tasks"] if obj else [])]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        return super().get_search_results(request, queryset, search_term.lower())  # MySQL compares names exactly

    def tasks(self, tenant: Tenant) -> str:
        listing = reverse("admin:taskhub_task_changelist", current_app=self.admin_site.name)
        links = [(listing, tenant.name, status, f"{n:,}") for status, n in counts.by_status(tenant.name).items() if n]
        return format_html_join(", ", '<a href="{0}?tenant={1}&amp;status={2}">{3} {2}</a>', links) or "None"
