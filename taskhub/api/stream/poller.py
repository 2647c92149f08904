"""Reads the database once for everyone, and writes each audience's events once, however many streams it has."""

import time
from collections import defaultdict
from collections.abc import Mapping, Set
from hashlib import blake2b
from typing import Any, NamedTuple

from taskhub.api import formats, present
from taskhub.api.stream.access import Access, Guard
from taskhub.models import Control, Task, Tenant, Worker
from taskhub.store import changes, counts, db, health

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
        self._counts: dict[tuple[str, ...], dict[str, int]] = {}
        self._summaries: dict[Audience, bytes] = {}
        self._said: dict[str, bytes] = {}

    def poll(self, streams: Mapping[Audience, int], starting: Set[Audience], held: Set[Access]) -> News:
        """`streams` counts each audience's; `starting` are the audiences in which one has had nothing yet."""
        changed = self._tail.read()
        ended, system, recounted, shrunk = set(), self._system, set[Audience](), set[Audience]()
        if time.monotonic() - self._surveyed_at >= _SURVEY_SECONDS:
            self._surveyed_at = time.monotonic()
            ended, self._system = self._guard.ended(held), _system()
            recounted, shrunk = self._recount()

        room = max(_FEWEST, min(_MOST, _TASKS // max(1, sum(streams.values()))))
        named = {audience: _latest(changed, audience) for audience in streams}
        events = self._task_events({task_id for task_ids in named.values() for task_id in task_ids[-room:]})
        partial = {*changed.partial, None} if changed.partial else set()
        missed = {*partial, *shrunk, *(streams if changed.overflowed else ())}

        news = News({}, {}, ended)
        self._summaries = {audience: self._summaries.get(audience, b"") for audience in streams}
        for audience, task_ids in named.items():
            parts = [events.get(task_id, b"") for task_id in task_ids[-room:]]
            if audience in missed or len(task_ids) > room:
                parts.append(SKIPPED)
            if self._system != system:
                parts.append(self._system)
            if task_ids or audience in recounted or audience in starting:
                summary = event("summary", present.summary(audience))
                parts.append(summary if summary != self._summaries[audience] else b"")
                self._summaries[audience] = summary
            news.changes[audience] = b"".join(parts)
            news.present[audience] = self._system + self._summaries[audience]
        return news

    def _recount(self) -> tuple[set[Audience], set[Audience]]:
        """Whose counts changed, and who lost tasks: a deletion leaves no other trace."""
        before, self._counts = defaultdict(dict, self._counts), counts.grouped(["tenant"])
        recounted, shrunk = set[Audience](), set[Audience]()
        for key in {*before, *self._counts}:
            now = self._counts.get(key, {})
            if now != before[key]:
                recounted |= {key[0], None}
            if sum(now.values()) < sum(before[key].values()):
                shrunk |= {key[0], None}
        return recounted, shrunk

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
        list(Worker.objects.order_by("id").values_list("id", "slots", "processes", "consuming")),
        list(Control.objects.order_by("id").values_list()),
        list(Tenant.objects.order_by("name").values_list()),
    )
    facts = {name: report[name] for name in ("status", "problems", "dispatcher", "broker", "workers")}
    return event("system", {**facts, "revision": blake2b(repr(settings).encode(), digest_size=6).hexdigest()})
