"""How a step's end moves its workflow on. Each function belongs in the transaction that records that end."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from celery import Celery, group
from celery.canvas import maybe_signature
from celery.exceptions import ChordError
from celery.utils.functional import maybe_list
from django.db import Error as DatabaseError

from taskhub.celery import aftermath, batches, codecs, signatures
from taskhub.celery.batches import Batch
from taskhub.celery.signatures import Leaf
from taskhub.models.workflows import Note
from taskhub.store import ids, notes, payloads, transitions, workflows
from taskhub.store.records import Failure
from taskhub.store.workflows import Ending

log = logging.getLogger(__name__)


def member(request: Any) -> Leaf:
    return Leaf(request.id, request.task, 0, request.chord, request.group, request.group_index or 0)


class Workflow:
    """One workflow, as the worker that runs a task of it sees it."""

    def __init__(self, app: Celery, origin: aftermath.Origin) -> None:
        self._app, self._origin = app, origin

    def succeeded(self, step: Leaf, result: str, result_body: bytes | None) -> None:
        self._arrive(step, Ending(str(step.id), step.position, None, None, result, result_body))

    def stopped(self, request: Any, error: str) -> None:
        """A step will give no result: settle those after it, and tell the chords that wait for any of them."""
        self._stop([member(request), *signatures.leaves(request.chain)], request.id, error)

    def cut_short(self, request: Any, chain: Sequence[Any]) -> None:
        """A step has taken others out of `request.chain`."""
        kept = {step.id for step in signatures.leaves(request.chain)}
        dropped = [step for step in signatures.leaves(chain) if step.id not in kept]
        self._stop(dropped, request.id, codecs.revocation(f"Task {request.id} cut its chain short."))

    def _stop(self, steps: list[Leaf], stopped_by: str, error: str) -> None:
        later = [step.id for step in steps if step.id and step.id != stopped_by]
        workflows.stop(later, stopped_by, error)
        transitions.cancel(workflows.stepped_aside(later), f"task:{stopped_by}"[:255])
        for step in steps:
            self._arrive(step, Ending(step.id or ids.task_id(), step.position, stopped_by, error))
        self._app.backend.mirror_stop(later, error)

    def _arrive(self, step: Leaf, ending: Ending) -> None:
        if not (step.chord and step.group and (endings := workflows.arrive(step.group, ending))):
            return
        body = maybe_signature(step.chord, app=self._app)
        if failed := next((each for each in endings if each.stopped_by), None):
            reason = f"Dependency {failed.task_id} raised {codecs.unpack_error(self._app, failed.error)!r}"
            self._fail_chord(step.group, body, str(failed.stopped_by), reason, failed.error)
            return
        try:
            with Batch(self._origin.workflow, after=ending.task_id, foreseen=True).open() as batch:
                body.clone().delay(self._results(step.group, endings))
        except DatabaseError:
            raise
        except Exception as error:
            log.exception("The body of chord %s cannot be sent.", step.group)
            self._fail_chord(step.group, body, step.group, f"Callback error: {error!r}", None)
        else:
            workflows.close_chord(step.group)
            batch.store()

    def _results(self, chord: str, endings: list[Ending]) -> list[Any]:
        values = {each.task_id: codecs.unpack_result(self._app, each.result, each.result_body) for each in endings}
        noted = notes.read(chord).get(Note.Kind.SHAPE)
        shape = payloads.load(noted.data.decode()) if noted else []
        if not values.keys() >= set(batches.flat(shape)):  # a member was replaced by a task with an id of its own
            shape = []

        def fill(members: list[Any]) -> list[Any]:
            return [fill(each) if isinstance(each, list) else values.pop(each) for each in members]

        return [*fill(shape), *values.values()]

    def _fail_chord(self, chord: str, body: Any, stopped_by: str, reason: str, because: str | None) -> None:
        if not workflows.stop_chord(chord, stopped_by):
            return
        exception = ChordError(payloads.storable(reason, 4000))
        extra = codecs.pack_error(self._app, exception) | ({"because": because} if because else {})
        error = codecs.error_text(Failure.of(exception, extra=extra))
        for target, errbacks in _errbacks(body):
            transitions.submit([aftermath.of_errbacks(self._app, self._origin, target, errbacks, error)])
        self._stop(list(signatures.leaves([body])), stopped_by, error)


def _errbacks(body: Any) -> list[tuple[Mapping[str, Any], list[Any]]]:
    """Who hears that a chord has failed: its body's errbacks; for a group, those of each member."""
    shared = maybe_list(body.options.get("link_error")) or []
    found = []
    for target in body.tasks if isinstance(body, group) else [body]:
        own = maybe_list(target["options"].get("link_error")) or []
        if errbacks := [*own, *(errback for errback in shared if errback not in own)]:
            found.append((target, errbacks))
    return found
