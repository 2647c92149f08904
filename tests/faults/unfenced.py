"""Loaded as a task module, this removes the fence: an attempt may record its outcome whether or not its claim holds."""

from taskhub.store import transitions

_lock = transitions.lock


def _lock_ignoring_claims(task_ids, eligible, *args, **kwargs):
    failing = eligible.__qualname__.startswith("fail.")
    return _lock(task_ids, (lambda task: task.status == "running") if failing else eligible, *args, **kwargs)


assert transitions.FENCE.count("%s") == 1
transitions.FENCE = "%s IS NOT NULL"
transitions.lock = _lock_ignoring_claims
