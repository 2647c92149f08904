"""Finding tasks, newest first, at a cost that follows the page and not the history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from taskhub.models import IdempotencyKey, Stage, Tenant
from taskhub.store import db, idempotency

Position = tuple[int, str]  # created_at and id

_COUNTS = ("taskhub_count", "taskhub_receipt")
_GLANCE = 1000
_ORDER = "ORDER BY created_at DESC, id DESC LIMIT %s"


@dataclass(frozen=True)
class Filter:
    tenant: str | None = None
    statuses: Sequence[str] = ()
    type: str | None = None
    queue: str | None = None
    idempotency_key: str | None = None
    since: int | None = None  # created at or after
    until: int | None = None  # created before


class _Range(NamedTuple):
    """A stretch of an index."""

    source: str
    condition: str
    params: Sequence[Any]


def newest(wanted: Filter, limit: int, before: Position | None = None) -> list[Position]:
    """Up to `limit` matching tasks that come after `before` in that order."""
    search = _Search(wanted, limit, before)
    tenant = wanted.tenant
    everything = _Range("{by_age}", "1 = 1", ()) if tenant is None else _Range("{by_tenant}", "tenant = %s", [tenant])
    if wanted.idempotency_key is not None:
        return search.read([_Range("{by_id}", "id = %s", [task_id]) for task_id in _keyed(wanted)])
    if not (wanted.statuses or wanted.type or wanted.queue):
        return search.read([everything])
    if tenant is not None and not wanted.queue and not wanted.statuses:
        return search.read(_of("type", [wanted.type], tenant))
    # Until a row is filed, neither the index by status nor the counts know of its latest change.
    unfiled = _Range("{by_lane}", f"stage IN ({Stage.CHANGED}, {Stage.SENT})", ())
    if tenant is not None and not wanted.queue and not wanted.type:
        return search.read([unfiled, *_of("status", wanted.statuses, tenant)])
    # No one index serves. What is common is found at a glance; the counts know where to look for what is rare.
    found = search.glance(everything)
    if len(found) == limit:
        return found
    found = search.read([unfiled])
    for batch in db.batches(search.tenants(), 60):
        if len(found) == limit and batch[0][0] < found[-1][0]:  # none of the rest has a task that is new enough
            break
        found = search.read(list(_counted(wanted, [name for _, name in batch])), found)
    return found


def _keyed(wanted: Filter) -> Iterator[str]:
    names = [wanted.tenant] if wanted.tenant else Tenant.objects.values_list("name", flat=True)
    for digests in db.batches([idempotency.digest(name, str(wanted.idempotency_key)) for name in names]):
        yield from IdempotencyKey.objects.filter(digest__in=digests).values_list("task_id", flat=True)


def _of(column: str, values: Any, tenant: str) -> list[_Range]:
    condition = f"{'listed' if column == 'status' else column} = %s AND tenant = %s"
    return [_Range(f"{{by_{column}}}", condition, (value, tenant)) for value in set(values)]


class _Tally(NamedTuple):
    status: str
    type: str
    queue: str
    lane: int
    n: int


def _counted(wanted: Filter, tenants: Sequence[str]) -> Iterator[_Range]:
    """For each of these that has matches, the ranges that hold them among the fewest other rows."""
    by_tenant = defaultdict(list)
    sql = " UNION ALL ".join(
        f"SELECT tenant, status, type, queue, lane, n FROM {table} WHERE n > 0 AND tenant IN (...)" for table in _COUNTS
    )
    for row in db.query(sql, tenants, tenants):
        by_tenant[row[0]].append(_Tally._make(row[1:]))
    for tenant, tallies in by_tenant.items():
        matching = [
            each
            for each in tallies
            if each.status in (wanted.statuses or [each.status])
            and wanted.type in (None, each.type)
            and wanted.queue in (None, each.queue)
        ]
        if matching:
            yield from _cheapest(tenant, tallies, matching)


def _cheapest(tenant: str, tallies: Sequence[_Tally], matching: Sequence[_Tally]) -> list[_Range]:
    values = {column: {getattr(each, column) for each in matching} for column in ("status", "type", "lane")}
    # An index in the order of time is left once the page is full; a lane is read whole, and sorted.
    matches = sum(each.n for each in matching)
    cost = {
        column: sum(each.n for each in tallies if getattr(each, column) in chosen) - (column != "lane") * matches
        for column, chosen in values.items()
    }
    best = min(cost, key=cost.__getitem__)
    if best != "lane":
        return _of(best, values[best], tenant)
    stages = f"{Stage.READY}, {Stage.PARKED}, {Stage.FINISHED}, {Stage.DEAD}"
    return [_Range("{by_lane}", f"stage IN ({stages}) AND lane = %s", [lane]) for lane in values["lane"]]


class _Search:
    def __init__(self, wanted: Filter, limit: int, before: Position | None) -> None:
        self._limit = limit
        self._when = _conjunction(
            ("created_at >= %s", [wanted.since]),
            ("created_at < %s", [wanted.until]),
            ("created_at <= %s AND (created_at < %s OR id < %s)", [before[0], *before] if before else []),
        )
        self._what = _conjunction(
            ("tenant = %s", [wanted.tenant]),
            ("type = %s", [wanted.type]),
            ("queue = %s", [wanted.queue]),
            (f"status IN ({', '.join(['%s'] * len(wanted.statuses))})", wanted.statuses),
        )

    def tenants(self) -> list[tuple[int, str]]:
        """Those with counted matches, each after a time that none of its matches is newer than; the latest first."""
        what, values = self._what
        counted = " UNION ".join(f"SELECT status, tenant FROM {table} WHERE n > 0 AND {what}" for table in _COUNTS)
        rows = db.query(
            "SELECT (SELECT created_at FROM {by_status} WHERE listed = c.status AND tenant = c.tenant "
            f"ORDER BY created_at DESC LIMIT 1), tenant FROM ({counted}) c",
            values * 2,
        )
        latest = {tenant: at for at, tenant in sorted(row for row in rows if row[0] is not None)}
        return sorted(((at, tenant) for tenant, at in latest.items()), reverse=True)

    def read(self, ranges: Sequence[_Range], known: Sequence[Position] = ()) -> list[Position]:
        (when, times), (what, values) = self._when, self._what
        found = list(known)
        for batch in db.batches(ranges, 50):
            # Once the page is full, only newer tasks can change it.
            floor = found[-1][0] if len(found) == self._limit else 0
            sql = " UNION ALL ".join(
                f"SELECT * FROM (SELECT created_at, id FROM {source} "
                f"WHERE {condition} AND {when} AND {what} AND created_at >= %s {_ORDER}) r"
                for source, condition, _ in batch
            )
            params = [param for each in batch for param in (*each.params, *times, *values, floor, self._limit)]
            found = sorted({*found, *db.query(sql, params)}, reverse=True)[: self._limit]
        return found

    def glance(self, within: _Range) -> list[Position]:
        """The matches among the newest few tasks."""
        (when, times), (what, values) = self._when, self._what
        rows = db.query(
            f"SELECT created_at, id FROM (SELECT created_at, id, tenant, type, queue, status FROM {within.source} "
            f"WHERE {within.condition} AND {when} {_ORDER}) r WHERE {what} {_ORDER}",
            (*within.params, *times, _GLANCE, *values, self._limit),
        )
        return list(rows)


def _conjunction(*conditions: tuple[str, Sequence[Any]]) -> tuple[str, list[Any]]:
    """Those conditions whose parameters are given."""
    given = [(sql, params) for sql, params in conditions if params and None not in params]
    return " AND ".join(sql for sql, _ in given) or "1 = 1", [param for _, params in given for param in params]
