"""Reads the database once for everyone, and writes each audience's events once, however many streams it has."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from hashlib import blake2b
from typing import Any, NamedTuple

from taskhub.api import formats, present
from taskhub.api.stream.access import Access, Guard
from taskhub.models import Task, Worker
from taskhub.store import changes, counts, db, dead_letter_jobs, health, limits

Audience = str | None  # a tenant, or None for operators who watch them all

_SURVEY_SECONDS = 1
# A poll names this many tasks to all streams together, but to one stream neither fewer nor more than these.
_TASKS, _FEWEST, _MOST = 5000, 10, 200


def event(name: str, data: Any) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), formats.dump(data))


SKIPPED = event("skipped", {})


class News(NamedTuple):
    changes: dict[Audience, bytes]
    present: dict[Audience, bytes]  # for a stream that starts now
    ended: set[Access]


class Poller:
    def __init__(self) -> None:
        self._tail, self._guard = changes.Tail(), Guard()
        self._surveyed_at = -float("inf")
        self._system = b""
        self._summaries: dict[Audience, dict[str, Any]] = {}
        self._said: dict[str, bytes] = {}

    def poll(self, streams: Mapping[Audience, int], starting: Set[Audience], held: Set[Access]) -> News:
        """`streams` counts each audience's; `starting` are the audiences in which one has had nothing yet."""
        changed = self._tail.read()
        self._summaries = {audience: summary for audience, summary in self._summaries.items() if audience in streams}
        news, system, outdated = News({}, {}, set()), self._system, set(starting)
        if time.monotonic() - self._surveyed_at >= _SURVEY_SECONDS:
            self._surveyed_at, self._system = time.monotonic(), _system()
            news.ended.update(self._guard.ended(held))
            outdated |= self._miscounted()

        room = max(_FEWEST, min(_MOST, _TASKS // sum(streams.values())))
        named = {audience: _latest(changed, audience) for audience in streams}
        events = self._task_events({task_id for task_ids in named.values() for task_id in task_ids[-room:]})
        for audience, task_ids in named.items():
            before = self._summaries.get(audience)
            if task_ids or audience in outdated or not before:
                self._summaries[audience] = present.summary(audience)
            summary = self._summaries[audience]
            told = event("summary", summary)
            recounted = not before or summary["counts"] != before["counts"]
            unnamed = (
                before and recounted and (changed.overflowed or not task_ids or summary["total"] < before["total"])
            )
            parts = [events.get(task_id, b"") for task_id in task_ids[-room:]]
            if unnamed or len(task_ids) > room or (audience in changed.partial if audience else changed.partial):
                parts.append(SKIPPED)
            if self._system != system:
                parts.append(self._system)
            if recounted:
                parts.append(told)
            news.changes[audience], news.present[audience] = b"".join(parts), self._system + told
        return news

    def _miscounted(self) -> set[Audience]:
        """Whose summary no longer holds. This finds deletions, which leave no other trace."""
        actual: defaultdict[Audience, Counter[str]] = defaultdict(Counter)
        for (tenant,), by_status in counts.grouped(["tenant"]).items():
            actual[tenant].update(by_status)
            actual[None].update(by_status)
        return {audience for audience, told in self._summaries.items() if Counter(told["counts"]) != actual[audience]}

    def _task_events(self, task_ids: Set[str]) -> dict[str, bytes]:
        rows = Task.objects.defer(*present.LARGE)
        tasks = [task for batch in db.batches(list(task_ids)) for task in rows.filter(id__in=batch)]
        before, self._said = self._said, {brief["id"]: event("task", brief) for brief in present.briefs(tasks)}
        # A change is often met twice, before and after its tally. A running task may be the same but for its log.
        return {t.id: self._said[t.id] for t in tasks if t.status == "running" or self._said[t.id] != before.get(t.id)}


def _latest(changed: changes.Changes, audience: Audience) -> list[str]:
    """Each changed task of the audience once, the latest last."""
    lists = changed.task_ids.values() if audience is None else [changed.task_ids.get(audience, [])]
    return list(dict.fromkeys(task_id for task_ids in lists for task_id in task_ids))


def _system() -> bytes:
    report: Mapping[str, Any] = health.report()
    settings = (
        limits.revision(),
        *Worker.objects.order_by("id").values_list("id", "slots", "processes", "consuming"),
        *sorted(dead_letter_jobs.running().values_list("id")),
    )
    facts = {name: report[name] for name in ("status", "problems", "dispatcher", "broker", "workers")}
    return event("system", {**facts, "revision": blake2b(repr(settings).encode(), digest_size=6).hexdigest()})
