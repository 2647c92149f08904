"""Running `taskhub.settle`: a workflow's remaining steps, errbacks, and the hooks of a task that ended outside them."""

import json
from base64 import b64decode
from typing import Any

from billiard.einfo import ExceptionInfo
from celery import Celery, signals, states
from celery.app.task import Context
from celery.exceptions import Reject

from taskhub.celery import codecs
from taskhub.celery.aftermath import Ended
from taskhub.celery.context import running
from taskhub.models import Attempt
from taskhub.store import db


def settle(app: Celery, argument: str) -> None:
    ended = Ended(**json.loads(argument))
    body = None if ended.body is None else b64decode(ended.body)
    args, kwargs, canvas = codecs.unpack_message(app, ended.payload, ended.positional, body)
    facts = {"id": ended.id, "task": ended.type, "root_id": ended.id, "retries": ended.retries, "delivery_info": {}}
    request = Context({**facts, **ended.headers, **canvas}, args=args, kwargs=kwargs, called_directly=False)
    error = codecs.unpack_error(app, ended.error)
    attempts = Attempt.objects.filter(task_id=ended.id, number=ended.attempts)
    traceback = attempts.values_list("traceback", flat=True).first() or None
    if ended.status:
        _stop(app, ended, request, error, traceback)
    if request.errbacks:
        app.backend.call_errbacks(request, error, traceback)
    if ended.status and (task := app.tasks.get(ended.type)):
        task.request_stack.push(request)
        try:
            _tell(task, ended, request, error)
        finally:
            task.request_stack.pop()


@db.transactional
def _stop(app: Celery, ended: Ended, request: Any, error: BaseException, traceback: str | None) -> None:
    now = db.query("SELECT status, attempts FROM {by_id} WHERE id = %s {lock}", (ended.id,))
    if not now or tuple(now[0]) == (ended.status, ended.attempts):  # else it was replayed meanwhile
        attempt = running.get()
        assert attempt is not None
        attempt.workflow().stopped(request, ended.error)
        state = states.FAILURE if ended.status == "dead" else states.REVOKED
        app.backend.mirror(ended.id, error, state, traceback, request)


def _tell(task: Any, ended: Ended, request: Any, error: BaseException) -> None:
    if ended.status != "dead":
        terminated, expired = ended.interrupted, ended.status == "expired"
        signals.task_revoked.send(task, request=request, terminated=terminated, signum=None, expired=expired)
        return
    try:
        raise error
    except BaseException:
        info = ExceptionInfo()
    call = {"args": request.args, "kwargs": request.kwargs}
    if not isinstance(error, Reject):
        task.on_failure(error, ended.id, *call.values(), info)
        task.after_return(states.FAILURE, error, ended.id, *call.values(), None)
    signals.task_failure.send(
        task, task_id=ended.id, exception=error, traceback=error.__traceback__, einfo=info, **call
    )
