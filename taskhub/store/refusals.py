"""Counts the requests that were answered 429. A flood of them costs each process one statement a second."""

import logging
import threading
from collections import Counter

from django.db import Error

from taskhub.store import db, stats

log = logging.getLogger(__name__)

_SAVE_AFTER_SECONDS = 1
_lock = threading.Lock()
_unsaved: Counter[str] = Counter()


def count(limit: str) -> None:
    """Note one refusal by `limit`, a fixed word such as "ip", "tenant" or "backlog". It never blocks."""
    with _lock:
        if not _unsaved:
            threading.Timer(_SAVE_AFTER_SECONDS, _save).start()
        _unsaved[limit] += 1


def _save() -> None:
    with _lock:
        sums = {(stats.ALL_TIME, "", limit, stats.REFUSED): n for limit, n in _unsaved.items()}
        _unsaved.clear()
    try:
        db.transactional(stats.add)(sums)
    except Error as error:
        log.warning("%d refused requests are left out of the metrics: %s", sum(sums.values()), error)
    finally:
        db.reconnect()  # closes the connection of this thread, which ends here
