"""Tasks that are stored with no checks, and with no worker to run them."""

from taskhub.store import db, tally, transitions
from taskhub.store.records import NewTask


def submit(n=1, type="add", queue="default", **fields):
    tasks = [NewTask(type, "{}", queue, **fields) for _ in range(n)]
    transitions.submit(tasks)
    return [task.id for task in tasks]


def counted(*args, **fields):
    ids = submit(*args, **fields)
    db.transactional(tally.run)()
    return ids
