"""Tasks as the API shows them; see `shapes`."""

from collections.abc import Sequence
from typing import Any

from taskhub.models import WAITING, Task
from taskhub.store import audit, counts, payloads
from taskhub.store.waiting import waiting_on

# What `briefs` does not read: give these to `defer`.
LARGE = ("payload", "body", "result", "result_body")


def briefs(tasks: Sequence[Task]) -> list[dict[str, Any]]:
    """Tasks for lists: without payload and result."""
    reasons = waiting_on(tasks)
    return [brief(task, reasons.get(task.id)) for task in tasks]


def task(row: Task) -> dict[str, Any]:
    return {**briefs([row])[0], "payload": payloads.shown(row.payload, row.options), **result(row)}


def brief(task: Task, waiting: Any) -> dict[str, Any]:
    return {
        "id": task.id,
        "type": task.type,
        "tenant": task.tenant,
        "queue": task.queue,
        "status": task.status,
        "priority": task.priority,
        "error": payloads.shown_error(task.error),
        "attempts": task.attempts,
        "maxRetries": task.max_retries,
        "progress": payloads.load(task.progress),
        "waitingOn": waiting,
        "cancelRequested": task.cancel_requested,
        "idempotencyKey": task.idempotency_key,
        "worker": task.worker or None,
        "createdAt": task.created_at,
        "runAt": task.run_at,
        "expiresAt": task.expires_at,
        "startedAt": task.started_at,
        "finishedAt": task.finished_at,
    }


def result(task: Task) -> dict[str, Any]:
    return {"status": task.status, "result": payloads.load(task.result), "error": payloads.shown_error(task.error)}


def attempts(task: Task) -> list[dict[str, Any]]:
    logs = audit.logs(task.id)
    return [
        {
            "number": run.number,
            "worker": run.worker,
            "outcome": run.outcome,
            "startedAt": run.started_at,
            "finishedAt": run.finished_at,
            "error": run.error,
            "traceback": run.traceback,
            "log": logs.get(run.number, ""),
        }
        for run in audit.attempts(task)
    ]


def summary(tenant: str | None) -> dict[str, Any]:
    by_status = counts.by_status(tenant)
    return {
        "tenant": tenant,
        "counts": by_status,
        "total": sum(by_status.values()),
        "waiting": sum(by_status[status] for status in WAITING),
        "oldestWaitingSeconds": max(counts.oldest_waiting(tenant).values(), default=None),
    }
