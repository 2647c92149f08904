"""The result backend of an installed app. It reads rows; a host's own backend is still told everything."""

import logging
from collections.abc import Sequence
from typing import Any

from celery import Celery, states
from celery.backends.base import BaseBackend
from celery.exceptions import TaskRevokedError
from celery.result import result_from_tuple

from taskhub import conf
from taskhub.celery import batches, codecs, results
from taskhub.celery.context import running
from taskhub.celery.install import keeps_results
from taskhub.celery.polling import Polling
from taskhub.models.workflows import Note
from taskhub.store import db, notes, payloads, transitions

log = logging.getLogger(__name__)


class RowBackend(Polling, BaseBackend):  # type: ignore[misc]
    def __init__(self, app: Celery, **options: Any) -> None:
        self.own = type(app)._get_backend(app) if keeps_results(app) else None
        super().__init__(app, **options)
        self.supports_autoexpire = self.own is None or self.own.supports_autoexpire

    def __getattr__(self, name: str) -> Any:
        """Such as the `client` of a Redis backend."""
        return getattr(self.__dict__.get("own"), name)

    def prepare_compression(self, compression: Any) -> None:
        """Only the host's own backend compresses."""

    def as_uri(self, include_password: bool = False) -> str:
        return f"taskhub:// and {self.own.as_uri(include_password)}" if self.own else "taskhub://"

    def _get_task_meta_for(self, task_id: str) -> dict[str, Any]:
        found = results.read(self.app, str(task_id)) if self._uses_database() else None
        return found or (self.own.get_task_meta(task_id) if self.own else {"status": states.PENDING, "result": None})

    def _uses_database(self) -> bool:
        settings = self.app.conf
        return not settings.task_always_eager or (settings.task_store_eager_result and not self.own)

    # Outcomes. Celery's tracer calls these when the attempt has recorded its outcome already.

    def mark_as_done(
        self, task_id: str, result: Any, request: Any = None, store_result: bool = True, **kw: Any
    ) -> None:
        if not _recorded(task_id):
            super().mark_as_done(task_id, result, request, store_result, **kw)
        elif store_result and self.own:
            self.mirror(task_id, result, states.SUCCESS, None, request)

    def mark_as_retry(self, task_id: str, exc: Any, traceback: Any = None, request: Any = None, **kw: Any) -> None:
        if not _recorded(task_id):
            super().mark_as_retry(task_id, exc, traceback, request, **kw)
        else:
            self.mirror(task_id, exc, states.RETRY, traceback, request)

    def mark_as_failure(
        self, task_id: str, exc: Any, traceback: Any = None, request: Any = None, store_result: bool = True, **kw: Any
    ) -> None:
        attempt = running.get()
        if attempt is None or not _recorded(task_id):
            super().mark_as_failure(task_id, exc, traceback, request, store_result, **kw)
        elif attempt.traces_failure:
            if store_result:
                self.mirror(task_id, exc, states.FAILURE, traceback, request)
            if attempt.standby:
                self.call_errbacks(request, exc, traceback)
                db.persistently(transitions.delete, [attempt.standby])

    def call_errbacks(self, request: Any, error: BaseException, traceback: str | None) -> None:
        attempt = running.get()
        assert attempt is not None
        with attempt.next_batch(foreseen=True).open() as batch:
            self._call_task_errbacks(request, error, traceback)
        db.persistently(batch.store)

    def store_result(
        self, task_id: str, result: Any, state: str, traceback: Any = None, request: Any = None, **options: Any
    ) -> Any:
        """`update_state`, or a state that user code gives to some id."""
        attempt = running.get()
        mine = attempt if attempt and attempt.row.id == task_id else None
        eager = getattr(request, "is_eager", False) and not self.app.conf.task_store_eager_result
        # The tracer's own STARTED comes before the function is called, and the row has said so already.
        if self._uses_database() and not eager and not (mine and not (mine.interruptible or mine.settled)):
            meta = {"status": state, "result": self.encode_result(result, state), "traceback": traceback}
            data = codecs.serialize(meta, self.serializer)
            payloads.check_size(len(data), "meta", conf.settings().max_result_bytes)
            notes.write([str(task_id)], Note.Kind.STATE, data)
            if mine and mine.interruptible:
                mine.show_state(state, result)
        return (
            self.own.store_result(task_id, result, state, traceback, request=request, **options) if self.own else result
        )

    def mirror(self, task_id: str, result: Any, state: str, traceback: str | None = None, request: Any = None) -> None:
        if self.own:
            try:
                self.own.store_result(task_id, result, state, traceback, request=request)
            except Exception:
                log.exception("The project's own result backend did not take the state of %s. Its row has it.", task_id)

    def mirror_stop(self, task_ids: Sequence[str], error: str) -> None:
        for task_id in task_ids if self.own else ():
            exception = codecs.unpack_error(self.app, error)
            self.mirror(
                task_id, exception, states.REVOKED if isinstance(exception, TaskRevokedError) else states.FAILURE
            )

    # Chords. Their members are counted in the transactions that complete them.

    def apply_chord(self, header_result_args: Any, body: Any, **_: Any) -> None:
        if batch := batches.collecting.get():
            batch.add_chord(header_result_args[0], header_result_args[1], body)

    def set_chord_size(self, group_id: str, chord_size: int) -> None:
        if batch := batches.collecting.get():
            batch.sizes[group_id] = chord_size

    def add_to_chord(self, chord_id: str, result: Any) -> None:
        attempt = running.get()
        assert attempt is not None
        attempt.joining.append(chord_id)

    # The rest of a backend's storage.

    def _save_group(self, group_id: str, result: Any) -> Any:
        if self.own:
            return self.own.save_group(group_id, result)
        notes.write([group_id], Note.Kind.GROUP, codecs.serialize(result.as_tuple(), self.serializer))
        return result

    def _restore_group(self, group_id: str) -> Any:
        if self.own:
            return self.own.get_group_meta(group_id, cache=False)
        noted = notes.read(group_id).get(Note.Kind.GROUP)
        return noted and {"result": result_from_tuple(codecs.unpack_result(self.app, None, noted.data), self.app)}

    def _delete_group(self, group_id: str) -> None:
        self.own.delete_group(group_id) if self.own else notes.remove([group_id], Note.Kind.GROUP)

    def _forget(self, task_id: str) -> None:
        """Rows stay for their retention time."""
        if self.own:
            self.own.forget(task_id)

    def cleanup(self) -> None:
        if self.own:
            self.own.cleanup()

    def process_cleanup(self) -> None:
        if self.own:
            self.own.process_cleanup()


def _recorded(task_id: str) -> bool:
    attempt = running.get()
    return attempt is not None and attempt.settled and attempt.row.id == task_id
