"""Sums for the charts and for Prometheus, folded into the Stat table at each tally.

minute  tenant          type       name
> 0     a tenant, or    ""         one of EVENTS; WAIT, the summed milliseconds
        "" for all
0       ""              a type     one of EVENTS; RUN, the summed milliseconds; "run:<bound>", a bucket
0       ""              a queue    WAIT, the summed milliseconds; "wait:<bound>", a bucket
0       ""              a limit    REFUSED, the answers 429: call `taskhub.store.refusals.count(limit)`
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from django.dispatch import receiver

from taskhub import clock
from taskhub.models import FINISHED, Stage, Stat
from taskhub.store import backlog, db, signals
from taskhub.store.tally import BATCH, Changed

ALL_TIME = 0
KEPT_MINUTES = 24 * 60
EVENTS = ("submitted", "retried", *FINISHED)
WAIT, RUN, REFUSED = "wait", "run", "refused"
BOUNDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600, inf)  # of the histograms' buckets, in seconds

_BUCKETS = {name: [(f"{name}:{bound}", bound * clock.SECOND) for bound in BOUNDS] for name in (WAIT, RUN)}
_EVENT_OF_STATUS = {"retrying": "retried", **{status: status for status in FINISHED}}

Key = tuple[int, str, str, str]  # minute, tenant, type, name


class Minute(NamedTuple):
    at: datetime
    events: dict[str, int]
    mean_wait_seconds: float | None


class Histogram(NamedTuple):
    buckets: list[int]  # one for each of BOUNDS; not cumulative
    seconds: float


def this_minute() -> int:
    return clock.now() // (60 * clock.SECOND)


def add(sums: Mapping[Key, int]) -> None:
    """Sorted, so that two writers cannot wait for each other."""
    summed = db.update_existing("minute, tenant, type, name", "n", "taskhub_stat.n + {new}")
    rows = sorted((*key, n) for key, n in sums.items() if n)
    db.insert("taskhub_stat", "minute, tenant, type, name, n", rows, summed)


@receiver(signals.tallied)
def fold(rows: Sequence[Changed], **_: Any) -> None:
    """Every task passes through here at least twice, so all that can be is done once for a lane, not for a row."""
    minute = this_minute()
    sums: defaultdict[Key, int] = defaultdict(int)
    durations: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for lane, members in groupby(rows, attrgetter("lane")):
        events: defaultdict[str, int] = defaultdict(int)
        waits, runs = [], durations[RUN, lane.type]
        for _id, status, counted, run_at, _expires_at, started_at, finished_at, _claim, _lane in members:
            if not counted:
                events["submitted"] += 1
            if status != counted and status in _EVENT_OF_STATUS:
                events[_EVENT_OF_STATUS[status]] += 1
                if status in ("succeeded", "dead") and run_at and started_at and finished_at:
                    # Machines' clocks differ, and a sum must never fall.
                    waits.append(started_at - run_at if started_at > run_at else 0)
                    runs.append(finished_at - started_at if finished_at > started_at else 0)
        for name, n in events.items():
            sums[ALL_TIME, "", lane.type, name] += n
        if waits:
            durations[WAIT, lane.queue] += waits
            events[WAIT] = _milliseconds(waits)
        for name, n in events.items():
            sums[minute, lane.tenant, "", name] += n
            sums[minute, "", "", name] += n
    for (name, label), values in durations.items():
        values.sort()
        sums[ALL_TIME, "", label, name] = _milliseconds(values)
        start = 0
        for bucket, bound in _BUCKETS[name]:
            end = bisect_right(values, bound, start)
            sums[ALL_TIME, "", label, bucket], start = end - start, end
    add(sums)


def _milliseconds(micros: list[int]) -> int:
    # In microseconds, a backlog of millions would overflow its sum within weeks.
    return round(sum(micros) / 1000)


def by_minute(tenant: str | None, count: int) -> list[Minute]:
    """The last `count` minutes, oldest first and ending with the one under way, for one tenant or for all."""
    last = this_minute()
    sums = {minute: dict.fromkeys((*EVENTS, WAIT), 0) for minute in range(last - count + 1, last + 1)}
    # A list of minutes makes one look-up of each; a range would read every tenant's rows.
    sql = "SELECT minute, name, n FROM taskhub_stat WHERE tenant = %s AND minute IN (...)"
    for minute, name, n in db.query(sql, (tenant or "",), list(sums)):
        sums[minute][name] = n
    minutes = []
    for minute, events in sums.items():
        waited, ran = events.pop(WAIT), events["succeeded"] + events["dead"]
        at = clock.to_datetime(minute * 60 * clock.SECOND)
        minutes.append(Minute(at, events, round(waited / ran / 1000, 4) if ran else None))
    return minutes


class Totals:
    """The sums over all time, as of one moment."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for name, label, n in db.query(f"SELECT name, type, n FROM taskhub_stat WHERE minute = {ALL_TIME}"):
            self._sums[name][label] = n

    def of(self, name: str) -> dict[str, int]:
        """By type, or for REFUSED by limit."""
        return self._sums[name]

    def histograms(self, name: str) -> dict[str, Histogram]:
        """WAIT by queue, or RUN by type."""
        buckets = [self._sums[bucket] for bucket, _ in _BUCKETS[name]]
        return {
            label: Histogram([bucket.get(label, 0) for bucket in buckets], self._sums[name].get(label, 0) / 1000)
            for label in sorted({label for bucket in buckets for label in bucket})
        }


def lag() -> float:
    """The seconds for which a new or finished task, or one whose time has come, has waited for the dispatcher."""
    ((changed_at,),) = db.query(
        "SELECT MIN(at) FROM (SELECT CASE WHEN counted = '' THEN created_at ELSE finished_at END AS at "
        f"FROM {{by_lane}} WHERE stage = {Stage.CHANGED} ORDER BY lane, place LIMIT {BATCH}) head"
    )
    now = clock.now()
    return (now - min(now, changed_at or now, backlog.next_wake() or now)) / clock.SECOND


def forget_oldest_minute() -> bool:
    """Delete one minute that is too old for the charts, if there is one."""
    old = Stat.objects.filter(minute__gt=ALL_TIME, minute__lte=this_minute() - KEPT_MINUTES)
    minute = old.order_by("minute").values_list("minute", flat=True).first()
    return minute is not None and bool(db.execute("DELETE FROM taskhub_stat WHERE minute = %s", (minute,)))
