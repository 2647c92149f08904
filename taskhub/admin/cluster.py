"""Workers, and the pauses and limits of queues and types."""

from django.contrib import admin

from taskhub.admin.base import ModelAdmin, ReadOnly, moment
from taskhub.models import Control, Worker
from taskhub.store import payloads

_LISTED = ["name", "consuming", "slots", "processes", "queue_names", "started", "last_seen"]


@admin.register(Worker)
class WorkerAdmin(ReadOnly):
    list_display = [*_LISTED]
    fields = [*_LISTED, "type_names"]
    ordering = ["name"]
    search_fields = ["name"]

    @admin.display(description="queues")
    def queue_names(self, worker: Worker) -> str:
        return ", ".join(payloads.load(worker.queues))

    @admin.display(description="types")
    def type_names(self, worker: Worker) -> str:
        return ", ".join(sorted(payloads.load(worker.types)))

    @admin.display(ordering="started_at")
    def started(self, worker: Worker) -> str:
        return moment(worker.started_at)

    @admin.display(ordering="seen_at")
    def last_seen(self, worker: Worker) -> str:
        return moment(worker.seen_at)


@admin.register(Control)
class ControlAdmin(ModelAdmin):
    list_display = ["name", "kind", "paused", "concurrency", "start_rate"]
    list_filter = ["kind", "paused"]
    ordering = ["kind", "name"]
    search_fields = ["name"]
