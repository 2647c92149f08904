"""Holds taskhub's records against what the client was told and what the tasks wrote in their ledger."""

import json
import re
from collections import Counter, defaultdict

from django.contrib.auth.models import Group

from taskhub.models import FINISHED, DeadLetter, Outbox, Status, Task
from taskhub.store import audit, counts

_STEPS = {
    "new": {"submitted": "waiting"},
    "waiting": {"started": "running", "cancelled": "cancelled", "expired": "expired"},
    "running": {"cancel_requested": "stopping", "succeeded": "succeeded", "failed": "failed"},
    "stopping": {"succeeded": "succeeded", "failed": "stopped"},
    "failed": {"retrying": "waiting", "dead": "dead"},
    "stopped": {"cancelled": "cancelled"},
    "dead": {"replayed": "waiting"},
    "cancelled": {"replayed": "waiting"},
    "expired": {"replayed": "waiting"},
}
# A task that was claimed with its bundle, and cancelled before it started.
_STEPS["waiting"]["cancel_requested"] = "stopped"
_STATES = {"scheduled": "waiting", "queued": "waiting", "retrying": "waiting"}
_NO_RETRY = ("faults.once", "faults.stock")
_OUTAGE = re.compile("OperationalError|InterfaceError")

CHECKS = (
    "lost",
    "stuck",
    "accepted once and stored twice",
    "attempt started twice",
    "started again without permission",
    "atomic effect not exactly once",
    "illegal audit trail",
    "record differs from the ledger",
    "wrong outcome",
    "counts differ from the rows",
)


def illegal_trail(task, lines):
    """What is wrong with a task's audit trail, if anything."""
    state, story = "new", [line.event for line in lines]
    for event in story:
        if (state := _STEPS.get(state, {}).get(event)) is None:
            return f"{event!r} cannot come where it does in {story}"
    if state.replace("stopping", "running") != _STATES.get(task.status, task.status):
        return f"it is {task.status}, but its story is {story}"
    numbers = [line.attempt for line in lines if line.event == "started"]
    return None if numbers == list(range(1, task.attempts + 1)) else f"{task.attempts} attempts, numbered {numbers}"


def miscounted():
    """Where the summary, or the dead-letter queue, disagrees with the rows."""
    rows = Counter(Task.objects.values_list("tenant", "status"))
    summary = counts.grouped(["tenant"])
    for tenant in {tenant for tenant, _ in rows} | {tenant for (tenant,) in summary}:
        for status in Status.values:
            if (said := summary.get((tenant,), {}).get(status, 0)) != rows[tenant, status]:
                yield f"{tenant} has {rows[tenant, status]} {status}, and the summary says {said}"
    dead = set(Task.objects.filter(status="dead").values_list("id", flat=True))
    for task_id in dead ^ set(DeadLetter.objects.values_list("task_id", flat=True)):
        yield f"{task_id} is dead or in the dead-letter queue, but not both"


def check(accepted, entries):
    """Each of CHECKS with its violations."""
    tasks = {task.id: task for task in Task.objects.all()}
    ledger = defaultdict(list)
    for entry in entries:
        ledger[entry.task].append(entry)
    found = {name: [] for name in CHECKS}
    found["lost"] += (accepted.keys() | ledger.keys()) - tasks.keys()
    for task in tasks.values():
        for name, problem in _violations(task, accepted.get(task.id), ledger[task.id]):
            found[name].append(f"{task}: {problem}")
    if waiting := Outbox.objects.count():
        found["stuck"].append(f"{waiting} messages in the outbox")
    found["atomic effect not exactly once"] += _atomic_effects(tasks.values())
    found["counts differ from the rows"] += miscounted()
    return found


def _violations(task, kind, entries):
    lines = audit.events(task)
    starts = [entry for entry in entries if entry.what == "start"]
    if task.status not in FINISHED:
        yield "stuck", f"{task.status}, stage {task.stage}"
    if kind is None and task.type != "faults.follow_up":
        yield "accepted once and stored twice", task.idempotency_key
    if len({entry.attempt for entry in starts}) < len(starts):
        yield "attempt started twice", starts
    if task.type in _NO_RETRY and len(starts) > 1:
        yield "started again without permission", starts
    if problem := illegal_trail(task, lines):
        yield "illegal audit trail", problem
    recorded = {(line.attempt, line.worker) for line in lines if line.event == "started"}
    if unrecorded := [entry for entry in starts if (entry.attempt, entry.worker) not in recorded]:
        yield "record differs from the ledger", f"no record of {unrecorded}"
    if task.status == "succeeded":
        ended = any(entry.what == "end" and entry.attempt == task.attempts for entry in entries)
        if not ended or json.loads(task.result) != f"{task.id}/{task.attempts}":
            yield "record differs from the ledger", f"attempt {task.attempts} succeeded with {task.result}"
    if task.status in FINISHED and (problem := _wrong_outcome(task, kind, lines)):
        yield "wrong outcome", problem


def _wrong_outcome(task, kind, lines):
    if task.status != "dead":
        return None if task.status in (kind.ends if kind else ("succeeded",)) else task.status
    if task.retries != (0 if task.type in _NO_RETRY else task.max_retries):
        return f"dead after {task.retries} retries"
    errors = [line.detail for line in lines if line.event == "failed"]
    struck = any(error["cause"] == "crash" or _OUTAGE.match(error["type"]) for error in errors)
    return None if struck or (kind and "dead" in kind.ends) else f"dead of {errors}"


def _atomic_effects(tasks):
    committed = Counter(f"{t.id}/{t.attempts}" for t in tasks if t.type == "faults.atomic" and t.status == "succeeded")
    effects = {
        "row": Counter(Group.objects.values_list("name", flat=True)),
        "follow-up": Counter(json.loads(task.payload)["stamp"] for task in tasks if task.type == "faults.follow_up"),
    }
    for what, made in effects.items():
        yield from (f"attempt {stamp} left a {what} too many" for stamp in made - committed)
        yield from (f"attempt {stamp} left no {what}" for stamp in committed - made)
