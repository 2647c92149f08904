"""Notes: small facts kept by id for Celery's result API."""

from collections.abc import Sequence
from typing import NamedTuple

from taskhub import clock
from taskhub.store import db


class Noted(NamedTuple):
    at: int
    data: bytes


@db.transactional
def write(subjects: Sequence[str], kind: str, data: bytes = b"") -> None:
    remove(subjects, kind)
    rows = [(subject, kind, clock.now(), data) for subject in subjects]
    db.insert("taskhub_note", "subject, kind, at, data", rows, db.keep_existing("subject, kind"))


def read(subject: str) -> dict[str, Noted]:
    rows = db.query("SELECT kind, at, data FROM taskhub_note WHERE subject = %s", (subject,))
    return {kind: Noted(at, bytes(data)) for kind, at, data in rows}


def having(subjects: Sequence[str], kind: str) -> list[str]:
    sql = "SELECT subject FROM taskhub_note WHERE kind = %s AND subject IN (...)"
    return [row[0] for batch in db.batches(subjects) for row in db.query(sql, (kind,), batch)]


def remove(subjects: Sequence[str], kind: str | None = None) -> None:
    # Found first, and deleted by key: given a list, MySQL may scan the table and wait for others' uncommitted rows.
    sql = "SELECT subject, kind FROM taskhub_note WHERE kind = COALESCE(%s, kind) AND subject IN (...)"
    for key in [row for batch in db.batches(subjects) for row in db.query(sql, (kind,), batch)]:
        db.execute("DELETE FROM taskhub_note WHERE subject = %s AND kind = %s", key)


def forget_before(cutoff: int, limit: int) -> int:
    """Remove old notes about anything but a task or a chord, whose notes go with them."""
    rows = db.query(
        "SELECT subject, kind FROM taskhub_note n WHERE at < %s "
        "AND NOT EXISTS (SELECT 1 FROM taskhub_task t WHERE t.id = n.subject) "
        "AND NOT EXISTS (SELECT 1 FROM taskhub_chord c WHERE c.id = n.subject) ORDER BY at LIMIT %s",
        (cutoff, limit),
    )
    for subject, kind in rows:
        remove([subject], kind)
    return len(rows)
