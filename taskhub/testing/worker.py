"""The dispatcher's and a worker's steps for one task at a time, taken in the test's own thread."""

import os
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any, Self

from celery import signals
from django import db as django_db
from django.db.backends.base.base import BaseDatabaseWrapper
from django.test import TestCase

from taskhub.celery import connections, runner, types
from taskhub.errors import suggestion
from taskhub.models import Task
from taskhub.store import db, ids, leases, tally, transitions

_NAME = "test"


class InlineWorker(ExitStack):
    def __enter__(self) -> Self:
        if leases.live_leader():
            raise AssertionError("A dispatcher is using this database, so its tasks are not a test's to run.")
        board = self.enter_context(TemporaryDirectory(prefix="taskhub-"))
        self._host = runner.Host(ids.nonce(), _NAME, os.getpid(), board, None, None)
        self._savepoints: list[tuple[BaseDatabaseWrapper, str]] = []
        leases.register_worker(self._host.worker_id, _NAME, [], {})
        self.callback(leases.end_worker, self._host.worker_id)
        self.enter_context(connections.borrowed(self._repair))
        signals.task_prerun.connect(self._save)
        self.callback(signals.task_prerun.disconnect, self._save)
        return self

    def keep_up(self) -> None:
        """Do what the dispatcher does between tasks."""
        while db.transactional(tally.run)():
            pass

    def run(self, task: Task) -> Task:
        """Run one attempt, and return the task's row as it then is."""
        known = types.known()
        if task.type not in known:
            raise AssertionError(f"No imported module defines {task.type!r}.{suggestion(task.type, known)}")
        token = ids.nonce()
        transitions.promote([task.id])
        self.keep_up()
        transitions.send([task.id], token)
        with ExitStack() as commits:  # in a worker the task's writes commit, so what waits for that runs
            for connection in _in_transaction():
                commits.enter_context(TestCase.captureOnCommitCallbacks(using=connection.alias, execute=True))
            runner.of(known[task.type].task.app)(task.id, [[task.id], token], {}, {"taskhub_host": self._host})
        self._savepoints = []
        task.refresh_from_db()
        return task

    def _save(self, **_: Any) -> None:
        if not self._savepoints:
            self._savepoints = [(each, savepoint) for each in _in_transaction() if (savepoint := each.savepoint())]

    def _repair(self) -> None:
        """A failed query spoils the test's transaction, which a task in a worker would not be in. Undo the task."""
        for connection, savepoint in self._savepoints:
            try:
                with connection.cursor() as cursor:
                    cursor.execute("SELECT 1")
            except django_db.Error:
                connection.set_rollback(False)
                connection.savepoint_rollback(savepoint)


def _in_transaction() -> list[BaseDatabaseWrapper]:
    return [connection for connection in django_db.connections.all(initialized_only=True) if connection.in_atomic_block]
