"""Which tasks changed lately, for live views. Every read is bounded, whatever the backlog or the history."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from taskhub.models import Stage
from taskhub.store import db, payloads
from taskhub.store.tally import ANNOUNCED_PER_TENANT

_TALLIES = 200
_UNSETTLED = 1000  # with the dispatcher away, there is no end to these rows

_LOGGED = "(SELECT LENGTH(text) FROM taskhub_log WHERE task_id = taskhub_task.id AND attempt = taskhub_task.attempts)"


class Changes(NamedTuple):
    task_ids: dict[str, list[str]]  # by tenant, roughly the latest last; some may come twice
    partial: set[str]  # tenants that had more changes than are named
    overflowed: bool  # any tenant may have had more


class Tail:
    """Follows the dispatcher's tallies, and watches the rows that it has yet to tally. It starts from the present."""

    def __init__(self) -> None:
        self._last: int = db.query("SELECT COALESCE(MAX(id), 0) FROM taskhub_change")[0][0]
        self._unsettled = {*_running(), *_untallied()}

    def read(self) -> Changes:
        """What changed since the last call."""
        # In the order in which a row moves, so that one moving meanwhile is met again and never slips between.
        running, untallied = _running(), _untallied()
        tallies = db.query(
            f"SELECT id, tasks FROM taskhub_change WHERE id > %s ORDER BY id DESC LIMIT {_TALLIES}", (self._last,)
        )
        task_ids, partial = defaultdict[str, list[str]](list), set[str]()
        for _, text in reversed(tallies):
            for tenant, announced in payloads.load(text).items():
                task_ids[tenant] += announced
                if len(announced) == ANNOUNCED_PER_TENANT:
                    partial.add(tenant)
        for row in (*untallied, *running):
            if row not in self._unsettled:
                task_ids[row[0]].append(row[1])
        self._last, self._unsettled = tallies[0][0] if tallies else self._last, {*running, *untallied}
        return Changes(task_ids, partial, len(tallies) == _TALLIES or _UNSETTLED in (len(running), len(untallied)))


def _running() -> Sequence[tuple[Any, ...]]:
    return db.query(
        f"SELECT tenant, id, claim, cancel_requested, progress, {_LOGGED} FROM {{by_lane}} "
        f"WHERE stage = {Stage.SENT} AND status = 'running' LIMIT {_UNSETTLED}"
    )


def _untallied() -> Sequence[tuple[Any, ...]]:
    return db.query(
        f"SELECT tenant, id, status, attempts FROM {{by_lane}} WHERE stage = {Stage.CHANGED} LIMIT {_UNSETTLED}"
    )
