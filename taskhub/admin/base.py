"""What taskhub's admin pages share."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Any, Any]
else:
    ModelAdmin, TabularInline = admin.ModelAdmin, admin.TabularInline


def actor(request: HttpRequest) -> str:
    return f"user:{request.user.get_username()}"


def moment(value: datetime | None) -> str:
    """To the second, which the admin's own format leaves out."""
    return f"{timezone.localtime(value):%Y-%m-%d %H:%M:%S %Z}" if value else "-"


class Undeletable(ModelAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


class ReadOnly(Undeletable):
    """No form edits it. Its actions ask for the permission `operate`, which is the model's permission to change."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return super().has_change_permission(request)
