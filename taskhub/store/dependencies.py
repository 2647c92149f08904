"""`dependsOn`: a task waits until others have succeeded, and is cancelled if one of them ends any other way."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.dispatch import receiver

from taskhub.errors import InvalidInput
from taskhub.models import FINISHED, Task
from taskhub.models.workflows import Dependency
from taskhub.store import db, payloads, signals, transitions
from taskhub.store.records import NewTask
from taskhub.store.tally import Changed

MOST = 1000

_OPEN, _CLOSED, _BROKEN = Dependency.State.values


def check(task_ids: Sequence[str], tenant: str) -> tuple[str, ...]:
    """The ids, each once and as it is stored. Raises InvalidInput unless all are tasks of this tenant."""
    given = [payloads.storable(task_id.strip(), 255) for task_id in task_ids]
    sql = "SELECT id FROM {by_id} WHERE tenant = %s AND id IN (...)"
    found = {row[0] for row in db.query(sql, (tenant,), [*given, *(task_id.lower() for task_id in given)])}
    for task_id in given:
        if task_id not in found and task_id.lower() not in found:
            raise InvalidInput.of("dependsOn", f"There is no task {task_id[:80]!r}.")
    return tuple(dict.fromkeys(task_id if task_id in found else task_id.lower() for task_id in given))


@receiver(signals.depending)
def _link(tasks: Sequence[NewTask], **_: Any) -> None:
    needed = sorted({task_id for task in tasks for task_id in task.depends_on})
    # Locked, so that each has either ended already, or ends after this commit and finds its dependents.
    statuses = dict.fromkeys(needed, "deleted") | _statuses(needed)
    rows = [(task.id, task_id, _OPEN) for task in tasks for task_id in task.depends_on]
    db.insert("taskhub_dependency", "task_id, needs, state", rows)
    _resolve({task_id: status for task_id, status in statuses.items() if status in (*FINISHED, "deleted")})


def _statuses(task_ids: Sequence[str]) -> dict[str, str]:
    sql = "SELECT id, status FROM {by_id} WHERE id IN (...) ORDER BY id {lock}"
    return {row[0]: row[1] for batch in db.batches(task_ids) for row in db.query(sql, ids=batch)}


def _any_open() -> bool:
    return bool(db.query("SELECT 1 FROM taskhub_dependency WHERE state = %s LIMIT 1", (_OPEN,)))


def _open_links(needed: Sequence[str]) -> list[tuple[str, str]]:
    sql = "SELECT task_id, needs FROM taskhub_dependency WHERE state = %s AND needs IN (...)"
    return [(row[0], row[1]) for batch in db.batches(needed) for row in db.query(sql, (_OPEN,), batch)]


@receiver(signals.tallied)
def _follow(rows: Sequence[Changed], **_: Any) -> None:
    ended = [row.id for row in rows if row.status in FINISHED]
    if ended and _any_open():
        # Read again: since a receipt was left, its task's id may have gone to a new task.
        statuses = _statuses(sorted({needs for _, needs in _open_links(ended)}))
        _resolve({task_id: status for task_id, status in statuses.items() if status in FINISHED})


@receiver(signals.deleted)
def _forget(task_ids: Sequence[str], **_: Any) -> None:
    for key in db.query("SELECT DISTINCT task_id FROM taskhub_dependency WHERE task_id IN (...)", ids=task_ids):
        db.execute("DELETE FROM taskhub_dependency WHERE task_id = %s", key)
    if _any_open():  # these tasks will never be tallied
        _resolve(_statuses(task_ids))


def _resolve(ended: Mapping[str, str]) -> None:
    """In batches throughout: this holds up the dispatcher's round, and so every tenant."""
    links = _open_links(list(ended))
    dependents = _statuses(sorted({task_id for task_id, _ in links}))
    stopped = _having(list(dependents), _BROKEN)
    alike = defaultdict(list)
    for task_id, needs in links:
        broken = ended[needs] != "succeeded" and (dependents.get(task_id) == "scheduled" or task_id in stopped)
        alike[needs, broken].append(task_id)
    for (needs, broken), task_ids in alike.items():
        for batch in db.batches(task_ids):
            update = "UPDATE taskhub_dependency SET state = %s WHERE needs = %s AND task_id IN (...)"
            db.execute(update, (_BROKEN if broken else _CLOSED, needs), batch)
            if broken:
                transitions.cancel(batch, detail={"dependsOn": needs, "status": ended[needs]})
    for batch in db.batches(sorted(dependents.keys() - _having(list(dependents), _OPEN))):
        by_time = defaultdict(list)
        for task_id, options in db.query("SELECT id, options FROM {by_id} WHERE id IN (...)", ids=batch):
            by_time[(payloads.load(options) or {}).get("notBefore")].append(task_id)
        for not_before, task_ids in by_time.items():
            transitions.release(task_ids, not_before)


def _having(task_ids: Sequence[str], state: str) -> set[str]:
    """Those tasks that have an entry in this state."""
    # By task alone: given the state too, a server may walk every tenant's entries for each batch.
    sql = "SELECT DISTINCT task_id, state FROM taskhub_dependency WHERE task_id IN (...)"
    return {row[0] for batch in db.batches(task_ids) for row in db.query(sql, ids=batch) if row[1] == state}


@receiver(signals.replayed)
def _revive(tasks: Sequence[Task], **_: Any) -> None:
    back = [task.id for task in tasks]
    # A dependent that is itself replayed no longer waits for anything.
    db.execute("UPDATE taskhub_dependency SET state = %s WHERE task_id IN (...)", (_CLOSED,), back)
    while back:
        back, batch = back[500:], back[:500]
        sql = "SELECT DISTINCT task_id FROM taskhub_dependency WHERE state = %s AND needs IN (...)"
        if dependents := _statuses(sorted(row[0] for row in db.query(sql, (_BROKEN,), batch))):
            db.execute(
                "UPDATE taskhub_dependency SET state = %s WHERE state = %s AND needs IN (...)", (_OPEN, _BROKEN), batch
            )
            for ready in db.batches(sorted(dependents.keys() - _having(list(dependents), _BROKEN))):
                back += transitions.block_again(ready)
