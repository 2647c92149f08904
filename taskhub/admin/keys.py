"""API keys. A new one is shown once, in the answer to the form, and is put in no message, cookie or log."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from taskhub import clock
from taskhub.admin.base import Undeletable, moment
from taskhub.models import ApiKey
from taskhub.store import tenants


class KeyForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        role, tenant = self.cleaned_data.get("role"), self.cleaned_data.get("tenant")
        if role == ApiKey.Role.TENANT and tenant is None:
            self.add_error("tenant", "Choose the tenant that this key acts for.")
        elif role and role != ApiKey.Role.TENANT and tenant is not None:
            self.add_error("tenant", f"A key with the role {role} is not held to one tenant. Leave this empty.")


@admin.register(ApiKey)
class KeyAdmin(Undeletable):
    """A key is revoked and not deleted, so that the audit log's `key:<prefix>` can still be looked up."""

    form = KeyForm
    actions = ["revoke"]
    autocomplete_fields = ["tenant"]
    list_display = ["prefix", "role", "owner", "label", "works", "created", "expires"]
    list_filter = ["role"]
    ordering = ["-id"]
    search_fields = ["prefix", "label", "=tenant__name"]
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        """A key acts for any tenant, or for all, so making one must not be a way to become an operator."""
        return super().has_add_permission(request) and tenants.is_operator(request.user)

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[Any]:
        return list(self.list_display) if obj else ["role", "tenant", "label"]

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[Any]:
        return [field for field in self.list_display if field != "label"] if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["label"])  # the rest may have been revoked since it was read
        else:
            obj.secret = tenants.create_key(obj.tenant_id, obj.role, obj.label)
            obj.pk, obj.prefix = ApiKey.objects.values_list("pk", "prefix").get(digest=tenants.key_digest(obj.secret))

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, "title": "New key", "key": obj.secret}
        request.current_app = self.admin_site.name
        return TemplateResponse(request, "admin/taskhub/apikey/created.html", context)

    @admin.display(description="tenant", ordering="tenant_id")
    def owner(self, key: ApiKey) -> str:
        return key.tenant_id or "-"

    @admin.display(boolean=True)
    def works(self, key: ApiKey) -> bool:
        return key.expires_at is None or key.expires_at > clock.utcnow()

    def created(self, key: ApiKey) -> str:
        return moment(key.created_at)

    def expires(self, key: ApiKey) -> str:
        return moment(key.expires_at)

    @admin.action(description="Revoke selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[ApiKey]) -> None:
        for key in chosen:
            tenants.revoke_key(key)
            self.log_change(request, key, "Revoked.")
        self.message_user(request, f"Revoked {len(chosen)}.")
