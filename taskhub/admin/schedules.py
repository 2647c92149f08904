"""Schedules, checked as the API checks them."""

import json
from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from taskhub import schedules
from taskhub.admin.base import ModelAdmin, actor, moment
from taskhub.errors import InvalidInput, TaskhubError
from taskhub.models.schedules import Schedule

_DEFINITION = ["name", "cron", "every", "timezone", "missed", "overlap"]
_RUNS = ["next_runs", "last_run", "error"]


def _shown(schedule: Schedule) -> str:
    return json.dumps(schedules.shown_task(schedule), indent=2, ensure_ascii=False)


class ScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.task:
            self.initial["task"] = _shown(self.instance)

    def clean(self) -> None:
        super().clean()
        given, stored = self.cleaned_data, self.instance
        tenant = given["tenant"].name if "tenant" in given else stored.tenant_id
        # Django checks no constraint over a field that is read-only, as the tenant is after the first save.
        namesakes = Schedule.objects.filter(tenant=tenant, name=given.get("name", "")).exclude(id=stored.id)
        if namesakes.exists():
            self.add_error("name", f"There is a schedule {given['name']!r} already.")
        if "task" in given:
            draft = Schedule(id=stored.id, tenant_id=tenant, task=given["task"])
            try:
                schedules.check(draft)
            except InvalidInput as error:
                self.add_error("task", str(error))
            else:
                given["task"], stored.public = draft.task, draft.public


@admin.register(Schedule)
class ScheduleAdmin(ModelAdmin):
    form = ScheduleForm
    actions = ["pause", "resume", "run_now"]
    autocomplete_fields = ["tenant"]
    list_display = ["name", "tenant", "when", "paused", "next_run", "last_run", "error"]
    list_filter = ["paused", "declared"]
    ordering = ["tenant_id", "name"]
    search_fields = ["name", "=tenant__name"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Schedule]:
        return super().get_queryset(request).defer("task")

    def get_fields(self, request: HttpRequest, obj: Schedule | None = None) -> list[Any]:
        if obj is None:
            return ["tenant", *_DEFINITION, "task", "paused"]
        # A read-only field is shown straight from the model, with its secrets.
        task = "task" if self.has_change_permission(request, obj) and not obj.declared else "submission"
        return ["tenant", *_DEFINITION, task, "paused", *(["declared"] if obj.declared else []), *_RUNS]

    def get_readonly_fields(self, request: HttpRequest, obj: Schedule | None = None) -> list[str]:
        if obj is None:
            return []
        in_code = _DEFINITION if obj.declared else []
        return ["tenant", *in_code, "submission", "declared", *_RUNS]

    def has_delete_permission(self, request: HttpRequest, obj: Schedule | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.declared)

    def when(self, schedule: Schedule) -> str:
        return f"{schedule.cron} ({schedule.timezone})" if schedule.cron else f"every {schedule.every:,} s"

    @admin.display(description="task")
    def submission(self, schedule: Schedule) -> str:
        return _shown(schedule)

    def next_run(self, schedule: Schedule) -> str:
        return moment(schedule.next_run_at)

    def next_runs(self, schedule: Schedule) -> str:
        stored = Schedule.objects.get(id=schedule.id)  # a form that was refused leaves its values in `schedule`
        return "\n".join(map(moment, stored.next_runs()))

    def last_run(self, schedule: Schedule) -> str:
        return moment(schedule.last_run_at)

    @admin.action(description="Pause selected schedules", permissions=["change"])
    def pause(self, request: HttpRequest, chosen: QuerySet[Schedule]) -> None:
        self._each(request, chosen, schedules.pause, "Paused")

    @admin.action(description="Resume selected schedules", permissions=["change"])
    def resume(self, request: HttpRequest, chosen: QuerySet[Schedule]) -> None:
        self._each(request, chosen, schedules.resume, "Resumed")

    @admin.action(description="Run selected schedules now", permissions=["change"])
    def run_now(self, request: HttpRequest, chosen: QuerySet[Schedule]) -> None:
        self._each(request, chosen, lambda schedule: schedules.run_now(schedule, actor=actor(request)), "Submitted")

    def _each(self, request: HttpRequest, chosen: QuerySet[Schedule], act: Callable[[Schedule], Any], did: str) -> None:
        done = 0
        for schedule in chosen:
            try:
                act(schedule)
            except TaskhubError as error:
                self.message_user(request, f"{schedule}: {error}", messages.ERROR)
            else:
                self.log_change(request, schedule, f"{did}.")
                done += 1
        self.message_user(request, f"{did} {done} of {len(chosen)}.")
