"""Tasks that are stored together: a group, a chord, or whatever follows a step of a workflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from celery.result import ResultSet

from taskhub.celery import missing_tables, signatures
from taskhub.celery.context import running
from taskhub.errors import InvalidInput
from taskhub.models.workflows import Note
from taskhub.store import db, ids, notes, payloads, transitions, workflows
from taskhub.store.records import NewTask, Submitted
from taskhub.store.workflows import Planned

collecting: ContextVar["Batch | None"] = ContextVar("taskhub_batch", default=None)


class Batch:
    """Gathers what Celery sends. Storing it runs none of the user's code, so a transaction can be repeated."""

    def __init__(self, workflow: str | None = None, after: str | None = None, foreseen: bool = False) -> None:
        """`after` is the step that it follows. What is `foreseen` was planned when the workflow was submitted."""
        self.workflow, self._after, self._foreseen = workflow, after, foreseen
        self.tasks: list[NewTask] = []
        self.joining: list[str] = []  # a chord's id for each member that `add_to_chord` gives it
        self.sizes: dict[str, int] = {}
        self._chosen: list[str] = []
        self._steps: list[Planned] = []
        self._chords: dict[str, tuple[list[Any], Any]] = {}

    @contextmanager
    def open(self) -> Iterator["Batch"]:
        token = collecting.set(self)
        try:
            yield self
        finally:
            collecting.reset(token)

    def add(self, task: NewTask, canvas: dict[str, Any], chosen_id: bool) -> None:
        if follows := any(canvas.values()):
            task.options["follows"] = True
        if task.idempotency_key is not None and (self.workflow or canvas.get("chain")):
            raise InvalidInput.of("idempotency_key", "A chain, group or chord cannot have one.")
        if follows or self.workflow:
            self.workflow = task.options["workflow"] = self.workflow or ids.task_id()
            self._steps.append(Planned(task.id, task.tenant, task.type, 0))
            if not self._foreseen:
                self._steps += _planned(canvas.get("chain"), task.tenant, 1)
        self.tasks.append(task)
        if chosen_id:
            self._chosen.append(task.id)

    def add_chord(self, chord: str, results: Any, body: Any) -> None:
        self._chords[chord] = (_shape(results), body)

    def promises(self, task_id: str) -> bool:
        """Whether it holds a task with this id, now or at a later step."""
        return any(step.task_id == task_id for step in self._plan())

    def _plan(self) -> list[Planned]:
        steps = list(self._steps)
        depths = {step.task_id: step.depth for step in steps}
        for shape, body in reversed(self._chords.values() if steps else ()):  # inner chords first
            later = _planned([body], steps[0].tenant, 1 + max((depths.get(id_, 0) for id_ in flat(shape)), default=0))
            depths |= {step.task_id: step.depth for step in later}
            steps += later
        return steps

    def store(self) -> list[Submitted]:
        if not (self.workflow or self._chosen):
            return transitions.submit(self.tasks)
        if db.connection().in_atomic_block and not self._after:
            with db.atomic():  # a caller who catches a refusal must not keep half of a workflow
                return self._store()
        return self._store()

    @db.transactional
    def _store(self) -> list[Submitted]:
        revoked = notes.having(self._chosen, Note.Kind.REVOKED)
        submitted = transitions.submit(self._with_free_ids())
        if self.workflow and not any(each.deduplicated for each in submitted):
            self._store_workflow(self.workflow)
        if revoked:
            notes.remove(revoked, Note.Kind.REVOKED)
            transitions.cancel(revoked)
        return submitted

    def _store_workflow(self, workflow: str) -> None:
        if steps := self._plan():
            depth = workflows.depth_after(self._after) if self._after else 0
            workflows.plan(workflow, [step._replace(depth=depth + step.depth) for step in steps])
        for chord, (shape, _) in self._chords.items():
            if not workflows.open_chord(chord, workflow, self.sizes.get(chord, 0)) and not self._after:
                raise InvalidInput.of(
                    "task_id", f"The chord {chord} is still running. Build a new one to run it again."
                )
            if any(isinstance(member, list) for member in shape):
                notes.write([chord], Note.Kind.SHAPE, payloads.dump(shape).encode())
        for chord in self.joining:
            workflows.grow_chord(chord, 1)

    def _with_free_ids(self) -> list[NewTask]:
        """Celery lets an id be used again. A finished task's row goes to the new task; an unfinished one's cannot."""
        sql = "SELECT id FROM {by_id} WHERE id IN (...)"
        taken = {row[0] for batch in db.batches(self._chosen) for row in db.query(sql, ids=batch)}
        fresh = []
        for task in self.tasks:
            if task.id not in taken or task.idempotency_key is not None:
                fresh.append(task)
            elif transitions.resubmit(task):
                notes.remove([task.id], Note.Kind.IGNORED)
                notes.remove([task.id], Note.Kind.CHILDREN)
            elif self._after:  # nobody is there to refuse it to, and the workflow must go on
                fresh.append(replace(task, id=ids.task_id()))
            else:
                raise InvalidInput.of(
                    "task_id", f"The id {task.id!r} is in use. It is free once its task has finished."
                )
            taken.add(task.id)
        return fresh


@contextmanager
def together() -> Iterator[None]:
    """Make one workflow, stored all or none, of what is sent inside."""
    if collecting.get():
        yield
    else:
        with new(workflow=True).open() as batch:
            yield
        with missing_tables.explained():
            batch.store()


def new(workflow: bool = False) -> Batch:
    """A batch for what user code sends. A member that a task adds to its chord is counted along with its row."""
    attempt = running.get()
    if attempt and attempt.joining:
        return attempt.next_batch(foreseen=False)
    return Batch(ids.task_id() if workflow else None)


def _planned(chain: Any, tenant: str, depth: int) -> list[Planned]:
    return [Planned(leaf.id, tenant, leaf.type, leaf.depth) for leaf in signatures.leaves(chain, depth) if leaf.id]


def _shape(results: Any) -> list[Any]:
    return [_shape(result.results) if isinstance(result, ResultSet) else result.id for result in results]


def flat(shape: list[Any]) -> Iterator[str]:
    for member in shape:
        yield from flat(member) if isinstance(member, list) else [member]
