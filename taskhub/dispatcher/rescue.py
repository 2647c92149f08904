"""Ends the leases of silent workers, and settles the attempts that they were running."""

import logging

from taskhub.dispatcher.leadership import Leadership
from taskhub.store import backlog, leases, transitions
from taskhub.store.records import Failure

log = logging.getLogger(__name__)


def rescue(leadership: Leadership) -> bool:
    if leadership.may_end_leases():
        for name in leadership.transaction(lambda: _end_silent(leadership)):
            log.warning("Worker %s has been silent for a whole lease; rescuing its tasks.", name)
    if orphans := backlog.orphans():
        leadership.transaction(lambda: _interrupt(orphans))
    return False


def _end_silent(leadership: Leadership) -> list[str]:
    # Asked again, since the database may have kept this transaction waiting, and the workers with it.
    return leases.end_silent_workers() if leadership.may_end_leases() else []


def _interrupt(orphans: dict[tuple[int, str], list[str]]) -> None:
    for (claim, worker), task_ids in orphans.items():
        transitions.interrupt(
            task_ids, claim, Failure("crash", "WorkerLostError", f"Its worker, '{worker}', was lost.")
        )
