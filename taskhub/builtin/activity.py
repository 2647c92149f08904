"""A tenant's tasks as the rows of a report, read a page at a time so that memory stays flat."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from taskhub import clock
from taskhub.store import db, payloads

COLUMNS = (
    *("id", "type", "queue", "status", "priority", "attempts"),
    *("createdAt", "startedAt", "finishedAt", "seconds", "error"),
)
PAGE = 2000

_SELECT = (
    "SELECT id, type, queue, status, priority, attempts, created_at, started_at, finished_at, error "
    "FROM {by_tenant} WHERE tenant = %s AND "
)


def rows(tenant: str, since: datetime | None, until: datetime | None) -> Iterator[tuple[Any, ...]]:
    """Oldest first, and none that was submitted after the report began, so that it ends."""
    end = min(clock.to_micros(until), clock.now()) if until else clock.now()
    for *plain, created, started, finished, error in _read(tenant, clock.to_micros(since) if since else 0, end):
        times = (moment and clock.to_datetime(moment) for moment in (created, started, finished))
        seconds = round((finished - started) / clock.SECOND, 3) if started and finished else None
        yield *plain, *times, seconds, error and "{type}: {message}".format_map(payloads.load(error))


def _read(tenant: str, start: int, end: int) -> Iterator[tuple[Any, ...]]:
    later = f"{_SELECT}created_at >= %s AND created_at < %s ORDER BY created_at, id LIMIT {PAGE}"
    # The tasks of one batch share a time. No single condition on time and id lets every database seek among them.
    same_time = f"{_SELECT}created_at = %s AND id > %s ORDER BY id LIMIT {PAGE}"
    while page := db.query(later, (tenant, start, end)):
        created = page[-1][6]
        while page:
            yield from page
            page = db.query(same_time, (tenant, created, page[-1][0]))
        start = created + 1
