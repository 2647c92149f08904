"""The audit log. It reads complete, but a plain run stores no line: its story is told from the task's own columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from taskhub import clock
from taskhub.models import Attempt, Event, Log, Task
from taskhub.store import db, payloads
from taskhub.store.records import Failure, Report


class Line(NamedTuple):
    event: str
    at: datetime
    attempt: int | None = None
    worker: str | None = None
    actor: str | None = None
    detail: dict[str, Any] | None = None


class Run(NamedTuple):
    """One attempt, as people see it."""

    number: int
    worker: str
    started_at: datetime
    finished_at: datetime | None
    outcome: str  # running, succeeded, replaced or failed
    error: dict[str, str] | None = None
    traceback: str = ""


def record(tasks: Sequence[Task], event: str, actor: str = "", detail: dict[str, Any] | None = None) -> None:
    now, text = clock.now(), payloads.dump(detail) if detail else None
    rows = [(task.id, event, now, task.attempts, actor, text) for task in tasks]
    db.insert("taskhub_event", "task_id, event, at, attempt, actor, detail", rows)


def save_attempt(task: Task, failure: Failure, report: Report | None) -> None:
    assert task.started_at is not None
    times = (clock.to_micros(task.started_at), clock.now())
    row = (task.id, task.attempts, task.worker, *times, payloads.dump(failure.summary()), failure.traceback)
    db.insert("taskhub_attempt", "task_id, number, worker, started_at, finished_at, error, traceback", [row])
    if report:
        save_logs({task.id: report.log}, task.attempts)


def status_after(task_id: str, attempt: int, failure: Failure) -> str | None:
    """What an attempt led to, if it was recorded with this very failure."""
    if Attempt.objects.filter(task_id=task_id, number=attempt, error=payloads.dump(failure.summary())).exists():
        outcomes = Event.objects.filter(task_id=task_id, attempt=attempt, event__in=("retrying", "dead", "cancelled"))
        return outcomes.order_by("id").values_list("event", flat=True).first()
    return None


def save_logs(by_task: Mapping[str, str], attempt: int) -> None:
    if rows := [(task_id, attempt, text) for task_id, text in by_task.items() if text]:
        db.insert("taskhub_log", "task_id, attempt, text", rows, db.update_existing("task_id, attempt", "text"))


def logs(task_id: str) -> dict[int, str]:
    """What each attempt logged, by its number."""
    return dict(Log.objects.filter(task_id=task_id).values_list("attempt", "text"))


def _run(row: Attempt) -> Run:
    error = payloads.load(row.error)
    if error["cause"] in ("replaced", "succeeded"):  # and the id went on to another task
        return Run(row.number, row.worker, row.started_at, row.finished_at, error["cause"])
    return Run(row.number, row.worker, row.started_at, row.finished_at, "failed", error, row.traceback)


def attempts(task: Task) -> list[Run]:
    runs = [_run(row) for row in Attempt.objects.filter(task_id=task.id, number__lte=task.attempts).order_by("number")]
    if task.started_at and task.status in ("running", "succeeded") and (not runs or runs[-1].number < task.attempts):
        runs.append(Run(task.attempts, task.worker, task.started_at, task.finished_at, task.status))
    return runs


def events(task: Task) -> list[Line]:
    """The task's whole story, ordered by cause and not by time, since machines' clocks differ."""
    stored = defaultdict(list)
    for row in Event.objects.filter(task_id=task.id).order_by("id"):
        line = Line(row.event, row.at, row.attempt or None, None, row.actor or None, payloads.load(row.detail))
        stored[row.attempt].append(line)
    lines = [Line("submitted", task.created_at, actor=task.actor or None), *stored[0]]
    for run in attempts(task):
        during = [line for line in stored[run.number] if run.outcome == "running" or line.event == "cancel_requested"]
        lines += [Line("started", run.started_at, run.number, run.worker), *during]
        if run.finished_at:
            lines.append(Line(run.outcome, run.finished_at, run.number, run.worker, detail=run.error))
        lines += [line for line in stored[run.number] if line not in during]
    return lines
