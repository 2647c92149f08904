"""Letting a caller's tasks in, within its rights and its tenant's limits."""

from collections.abc import Callable, Sequence
from typing import Any

from taskhub.api import throttles
from taskhub.api.base import View
from taskhub.api.callers import Caller
from taskhub.api.errors import Limited
from taskhub.celery import submissions
from taskhub.models import WAITING
from taskhub.store import counts, db, queue_names, refusals, tenants, transitions
from taskhub.store.records import NewTask, Submitted

_BACKLOG_RETRY_SECONDS = 5


def prepare(caller: Caller, data: Any) -> NewTask:
    return submissions.prepare(data, caller.owner, caller.actor, public_only=not caller.operator)


def accept(view: View, tasks: Sequence[NewTask]) -> list[Submitted]:
    if not view.caller.operator:
        queue_names.check(view.caller.owner, {task.queue for task in tasks})
    return _admit(view, len(tasks), lambda: transitions.submit(tasks))


def again(view: View, task_id: str, replay: Callable[[], object]) -> bool:
    """Replay one task. For a tenant that counts as a submit, or cancelling and retrying would get round its limits."""
    if view.caller.operator:
        return bool(replay())
    return bool(_admit(view, 1, lambda: [Submitted(task_id, False)] if replay() else []))


def _admit(view: View, tasks: int, add: Callable[[], list[Submitted]]) -> list[Submitted]:
    caller = view.caller
    limits = caller.key if caller.key and caller.key.tenant else tenants.get(caller.owner)
    throttles.count_tasks(view.request._request, caller.owner, limits.rate or "", tasks)
    return add() if limits.backlog is None else _add_within(add, caller.owner, limits.backlog)


@db.transactional
def _add_within(add: Callable[[], list[Submitted]], tenant: str, most: int) -> list[Submitted]:
    tenants.lock(tenant)  # or submits that arrive together would all find the same room
    waiting = sum(n for status, n in counts.by_status(tenant).items() if status in WAITING)
    accepted = add()
    new = sum(not repeated for _, repeated in accepted)
    if new and waiting + new > most:
        refusals.count("backlog")
        message = f"The tenant {tenant!r} has {waiting:,} tasks waiting, and its limit is {most:,}."
        raise Limited(message, "backlog_full", retryAfterSeconds=_BACKLOG_RETRY_SECONDS)
    return accepted
