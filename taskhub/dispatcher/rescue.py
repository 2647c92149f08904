"""Ends the leases of silent workers, and settles the attempts that they were running."""

import logging
from functools import partial

from taskhub.dispatcher.leadership import Deposed, Leadership
from taskhub.store import backlog, db, leases, transitions
from taskhub.store.records import Failure

log = logging.getLogger(__name__)


def rescue(leadership: Leadership) -> bool:
    if leadership.may_end_leases():
        for name in leadership.transaction(lambda: _end_silent(leadership)):
            log.warning("Worker %s has been silent for a whole lease; rescuing its tasks.", name)
    for (claim, worker), task_ids in backlog.orphans().items():
        failure = Failure("crash", "WorkerLostError", f"Its worker, '{worker}', was lost.")
        try:
            leadership.transaction(partial(transitions.interrupt, task_ids, claim, failure))
        except (Deposed, *db.UNAVAILABLE):
            raise
        except Exception:
            log.exception("Task %s could not be rescued; the others go on.", task_ids[0])
    return False


def _end_silent(leadership: Leadership) -> list[str]:
    # Asked again, since the database may have kept this transaction waiting, and the workers with it.
    return leases.end_silent_workers() if leadership.may_end_leases() else []
