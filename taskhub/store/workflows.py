"""The steps of workflows, and the count of each chord's members. All of it runs in the caller's transaction."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from taskhub.models import Task
from taskhub.models.workflows import Chord, Note, Step
from taskhub.store import db, notes


class Planned(NamedTuple):
    task_id: str
    tenant: str
    type: str
    depth: int


class Ending(NamedTuple):
    """How a member of a chord ended."""

    task_id: str
    position: int
    stopped_by: str | None = None
    error: str | None = None
    result: str | None = None
    result_body: bytes | None = None


def plan(workflow: str, steps: Sequence[Planned]) -> None:
    rows = [(*step, workflow, position) for position, step in enumerate(steps)]
    db.insert("taskhub_step", "task_id, tenant, type, depth, workflow, position", rows, db.keep_existing("task_id"))


def depth_after(task_id: str) -> int:
    return next((row[0] + 1 for row in db.query("SELECT depth FROM taskhub_step WHERE task_id = %s", (task_id,))), 0)


def stop(task_ids: Sequence[str], stopped_by: str, error: str) -> None:
    """Say of steps that they will not run, and why."""
    for batch in db.batches(task_ids):
        db.execute(
            "UPDATE taskhub_step SET stopped_by = %s, error = %s WHERE task_id IN (...)", (stopped_by, error), batch
        )


def open_chord(chord: str, workflow: str, size: int) -> bool:
    """False if a chord with this id is still waiting for members."""
    for (missing,) in db.query("SELECT missing FROM taskhub_chord WHERE id = %s", (chord,)):
        if missing:
            return False
        close_chord(chord)
    db.insert("taskhub_chord", "id, workflow, missing", [(chord, workflow, size)])
    return True


def grow_chord(chord: str, members: int) -> None:
    db.execute("UPDATE taskhub_chord SET missing = missing + %s WHERE id = %s", (members, chord))


def arrive(chord: str, ending: Ending) -> list[Ending] | None:
    """Count a member in. The last one gets the endings of all, in order. The chord's lock makes it the only one."""
    awaited = db.query(
        "SELECT 1 FROM taskhub_chord WHERE id = %s "
        "AND NOT EXISTS (SELECT 1 FROM taskhub_part WHERE chord = %s AND task_id = %s)",
        (chord, chord, ending.task_id),
    )
    if not awaited:
        return None
    columns = ", ".join(Ending._fields)
    db.insert("taskhub_part", f"chord, {columns}", [(chord, *ending)])
    grow_chord(chord, -1)  # last, since every member waits for this row's lock
    if not db.query("SELECT 1 FROM taskhub_chord WHERE id = %s AND missing = 0", (chord,)):
        return None
    rows = db.query(f"SELECT {columns} FROM taskhub_part WHERE chord = %s", (chord,))
    return sorted(map(Ending._make, rows), key=lambda each: (each.position, each.task_id))


def stop_chord(chord: str, stopped_by: str) -> bool:
    """False if this task has stopped it before."""
    sql = "UPDATE taskhub_chord SET stopped_by = %s WHERE id = %s AND (stopped_by IS NULL OR stopped_by <> %s)"
    return bool(db.execute(sql, (stopped_by, chord, stopped_by)))


def close_chord(chord: str) -> None:
    db.execute("DELETE FROM taskhub_chord WHERE id = %s", (chord,))
    db.execute("DELETE FROM taskhub_part WHERE chord = %s", (chord,))
    notes.remove([chord], Note.Kind.SHAPE)


def resume(task_ids: Sequence[str]) -> list[str]:
    """Undo what the deaths of these tasks did to their workflows, and return the steps that are pending again."""
    steps = [row[0] for row in db.query("SELECT task_id FROM taskhub_step WHERE stopped_by IN (...)", ids=task_ids)]
    parts = db.query("SELECT chord FROM taskhub_part WHERE stopped_by IN (...)", ids=task_ids)
    for chord, members in sorted(Counter(row[0] for row in parts).items()):
        grow_chord(chord, members)
    if parts:
        db.execute("DELETE FROM taskhub_part WHERE stopped_by IN (...)", ids=task_ids)
    db.execute("UPDATE taskhub_chord SET stopped_by = NULL WHERE stopped_by IN (...)", ids=task_ids)
    db.execute("UPDATE taskhub_step SET stopped_by = NULL, error = NULL WHERE stopped_by IN (...)", ids=task_ids)
    return steps


def stepped_aside(task_ids: Sequence[str]) -> list[str]:
    """Those tasks that replaced themselves, and whose id is kept for their replacement's last step."""
    sql = "SELECT id FROM {by_id} WHERE run_at IS NULL AND attempts > 0 AND id IN (...)"
    return [row[0] for batch in db.batches(task_ids) for row in db.query(sql, ids=batch)]


def forget(task_ids: Sequence[str]) -> None:
    """Drop the steps of tasks that are being deleted. A workflow's last task takes the rest of it along."""
    found = db.query("SELECT task_id, workflow FROM taskhub_step WHERE task_id IN (...)", ids=task_ids)
    for task_id, _ in found:
        db.execute("DELETE FROM taskhub_step WHERE task_id = %s", (task_id,))
    for workflow in {row[1] for row in found}:
        steps = Step.objects.filter(workflow=workflow)
        if not steps.filter(Exists(Task.objects.filter(id=OuterRef("task_id")))).exists():
            steps.delete()
            for chord in Chord.objects.filter(workflow=workflow).values_list("id", flat=True):
                close_chord(chord)
