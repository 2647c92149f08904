"""Deletes what has been kept long enough, in small batches. Dead tasks stay until someone acts."""

from datetime import timedelta

from taskhub import clock, conf
from taskhub.celery import types
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.models import Change, Count
from taskhub.store import backlog, feed, files, idempotency, notes, stats, transitions

_PRUNED = ("succeeded", "cancelled", "expired")
_BATCH = 200
_FILES = 20  # each may be a request to a remote storage, and the other duties wait meanwhile
_LANES_PER_CALL = 200
_CHANGES_KEPT = timedelta(seconds=30)


class Pruner:
    """Walks the lanes that hold finished tasks, a few at each call."""

    __name__ = "prune_tasks"

    def __init__(self) -> None:
        self._lanes: list[tuple[int, str]] = []

    def __call__(self, leadership: Leadership) -> bool:
        if not self._lanes:
            self._lanes = list(Count.objects.filter(status__in=_PRUNED, n__gt=0).values_list("lane", "type").distinct())
        known = types.known()
        for _ in range(min(_LANES_PER_CALL, len(self._lanes))):
            lane, name = self._lanes[-1]
            keep = known[name].declared.keep if name in known else None
            seconds = conf.settings().retention_days * 86400 if keep is None else keep.total_seconds()
            old = backlog.finished_before(lane, max(0, clock.after(-seconds)), _BATCH)
            if len(old) < _BATCH:
                self._lanes.pop()
            if old:
                _delete(leadership, old)
                break
        return bool(self._lanes)


def _delete(leadership: Leadership, task_ids: list[str]) -> None:
    leadership.transaction(lambda: transitions.delete(task_ids, among=_PRUNED))


def forget_keys(leadership: Leadership) -> bool:
    return leadership.transaction(lambda: idempotency.forget_old(_BATCH)) == _BATCH


def forget_changes(leadership: Leadership) -> bool:
    oldest = Change.objects.order_by("id").values_list("id", "at")[:1000]
    cutoff = clock.utcnow() - _CHANGES_KEPT
    old = [change_id for change_id, at in oldest if at < cutoff]
    if old:
        leadership.transaction(Change.objects.filter(id__in=old).delete)
    return len(old) == 1000


def forget_notes(leadership: Leadership) -> bool:
    cutoff = clock.after(-conf.settings().retention_days * 86400)
    return leadership.transaction(lambda: notes.forget_before(cutoff, _BATCH)) == _BATCH


def forget_minutes(leadership: Leadership) -> bool:
    return leadership.transaction(stats.forget_oldest_minute)


def forget_feed(_: Leadership) -> bool:
    return feed.forget_old(_BATCH) == _BATCH


def remove_files(_: Leadership) -> bool:
    return files.remove_discarded(_FILES) == _FILES


def duties() -> list[Duty]:
    return [
        Duty(Pruner(), 10),
        Duty(forget_keys, 60),
        Duty(forget_changes, 10),
        Duty(forget_notes, 600),
        Duty(forget_minutes, 60),
        Duty(forget_feed, 60),
        Duty(remove_files, 5),
    ]
