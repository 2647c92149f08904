"""Tasks. Nothing here edits a row: cancel and replay go through the transitions."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import quote
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator

from taskhub.admin import task_list
from taskhub.admin.base import ReadOnly, actor, moment
from taskhub.models import REPLAYABLE, WAITING, Task
from taskhub.store import audit, payloads, transitions, waiting

_MOST_CHARACTERS = 50_000


def _block(text: str) -> str:
    return format_html("<pre>{}</pre>", payloads.storable(text, _MOST_CHARACTERS))


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)  # indenting is slow, and most of a long text would be cut anyway
    return _block(text if len(text) > _MOST_CHARACTERS else json.dumps(value, indent=2, ensure_ascii=False))


def _by_attempt(texts: dict[int, str]) -> str:
    blocks = [(number, _block(text)) for number, text in sorted(texts.items()) if text]
    return format_html_join("", "<p><b>Attempt {}</b></p>{}", blocks[-10:]) or "-"


@admin.register(Task)
class TaskAdmin(ReadOnly):
    actions = ["cancel", "replay"]
    list_display = ["id", "status", "type", "owner", "queue", "attempts", "created", "problem"]
    list_filter = task_list.FILTERS
    list_per_page = 50
    search_fields = ["id"]
    search_help_text = "A whole task id, idempotency key, tenant name or type."
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    fieldsets = [
        (None, {"fields": ["status", "waiting_on", "tenant", "attempts", "arguments", "outcome"]}),
        (
            "Options",
            {"fields": ["queue", "priority", "max_retries", "due", "idempotency_key"], "classes": ["collapse"]},
        ),
        ("Tracebacks and logs", {"fields": ["tracebacks", "logs"], "classes": ["collapse"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return super().get_queryset(request).defer("body", "result_body")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[task_list.TaskList]:
        return task_list.TaskList

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        task = context["original"]
        trail = [{**line._asdict(), "facts": (line.detail or {}).items()} for line in audit.events(task)]
        possible = {"cancel": (*WAITING, "running"), "replay": REPLAYABLE}
        offered = [name for name in self.get_actions(request) if task.status in possible.get(name, ())]
        return super().render_change_form(request, {**context, "trail": trail, "offered": offered}, *args, **kwargs)

    @admin.display(description="tenant")
    def owner(self, task: Task) -> str:
        return format_html('<a href="?tenant={0}">{0}</a>', task.tenant)

    def created(self, task: Task) -> str:
        return moment(task.created_at)

    def due(self, task: Task) -> str:
        return moment(task.run_at)

    @admin.display(description="error")
    def problem(self, task: Task) -> str | None:
        error = payloads.load(task.error)
        return Truncator(f"{error['type']}: {error['message'][:60]}").chars(60) if error else None

    def waiting_on(self, task: Task) -> str:
        return next((each["message"] for each in waiting.waiting_on([task]).values()), "-")

    @admin.display(description="payload")
    def arguments(self, task: Task) -> str:
        return _json(payloads.shown(task.payload, task.options))

    @admin.display(description="result")
    def outcome(self, task: Task) -> str:
        return _json(payloads.load(task.result)) if task.status == "succeeded" else "-"

    def tracebacks(self, task: Task) -> str:
        return _by_attempt({run.number: run.traceback for run in audit.attempts(task)})

    def logs(self, task: Task) -> str:
        return _by_attempt(audit.logs(task.id))

    @admin.action(description="Cancel selected tasks", permissions=["operate"])
    def cancel(self, request: HttpRequest, _: QuerySet[Task]) -> HttpResponse | None:
        return self._apply(request, lambda ids: transitions.cancel(ids, actor(request)), "Cancelled", "had finished")

    @admin.action(description="Replay selected tasks", permissions=["operate"])
    def replay(self, request: HttpRequest, _: QuerySet[Task]) -> HttpResponse | None:
        def transition(ids: Sequence[str]) -> list[str]:
            return transitions.replay(ids, actor(request), among=REPLAYABLE)

        return self._apply(request, transition, "Replayed", "had succeeded, or had not finished")

    def _apply(
        self, request: HttpRequest, transition: Callable[[Sequence[str]], list[str]], did: str, others: str
    ) -> HttpResponse | None:
        """On the ticked rows alone, never on "all that match", which may be millions."""
        chosen = [task_id for task_id in request.POST.getlist(ACTION_CHECKBOX_NAME) if "\0" not in task_id]
        changed = transition(chosen)
        if len(changed) == len(chosen):
            self.message_user(request, f"{did} {len(changed)}.", messages.SUCCESS)
        else:
            self.message_user(request, f"{did} {len(changed)} of {len(chosen)}; the rest {others}.", messages.WARNING)
        if "_from_task" not in request.POST or not chosen:
            return None
        page = reverse("admin:taskhub_task_change", args=[quote(chosen[0])], current_app=self.admin_site.name)
        return HttpResponseRedirect(page)
