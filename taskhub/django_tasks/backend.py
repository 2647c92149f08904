"""Defining, enqueueing and running. Django makes a backend when a task is defined, perhaps before models can load."""

import inspect
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, cast

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

import taskhub
from taskhub.celery import types
from taskhub.django_tasks.framework import InvalidTask, backends, base, exceptions, normalize_json, signals

# What `using` changed, for the result to tell.
_HEADER = "django_task"

_STATUSES = {
    **dict.fromkeys(("scheduled", "queued", "retrying"), base.TaskResultStatus.READY),
    **dict.fromkeys(("dead", "cancelled", "expired"), base.TaskResultStatus.FAILED),
    "running": base.TaskResultStatus.RUNNING,
    "succeeded": base.TaskResultStatus.SUCCESSFUL,
}
# For attempts that ended with no exception of their own.
_CAUSES = {"timeout": "celery.exceptions.TimeLimitExceeded", "crash": "celery.exceptions.WorkerLostError"}

# By name: each task as it was defined, and the type made of it.
_defined: dict[str, tuple[Any, Any]] = {}


class Backend(backends.BaseTaskBackend):  # type: ignore[misc]
    """OPTIONS are those of `taskhub.task`, for every task that is defined on this backend."""

    supports_async_task = supports_defer = supports_get_result = supports_priority = True

    def validate_task(self, task: Any) -> None:
        super().validate_task(task)
        if task.module_path not in _defined:
            _refuse_foreign(task)
            _defined[task.module_path] = task, self._define(task)

    def _define(self, task: Any) -> Any:
        @wraps(task.func)
        def run(*args: Any, **kwargs: Any) -> Any:
            result = self.get_result(taskhub.current().id)
            signals.task_started.send(type(self), task_result=result)
            context = [base.TaskContext(task_result=result)] if task.takes_context else []
            return normalize_json(task.call(*context, *args, **kwargs))

        def finished(_task: Any, _outcome: Any, task_id: str, *_: Any, **__: Any) -> None:
            signals.task_finished.send(type(self), task_result=self.get_result(task_id))

        signature = inspect.signature(task.func)
        parameters = list(signature.parameters.values())[1 if task.takes_context else 0 :]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        # Django promises no retries, so a task that was written for it may not be safe to repeat.
        options = {"max_retries": 0, "ignore_result": False, **{k.lower(): v for k, v in self.options.items()}}
        options |= {"name": task.module_path, "queue": task.queue_name, "priority": _priority(task.priority)}
        return taskhub.task(**options, on_success=finished, on_failure=finished)(run)

    def enqueue(self, task: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        self.validate_task(task)
        defined, kind = _defined[task.module_path]
        args, kwargs = normalize_json(args), normalize_json(kwargs)
        changed = {"priority": task.priority} if task.priority != defined.priority else {}
        if task.run_after:
            changed["run_after"] = task.run_after.isoformat()
        sent = kind.app.send_task(
            kind.name,
            args,
            kwargs,
            serializer="json",
            queue=task.queue_name,
            priority=_priority(task.priority),
            eta=task.run_after and task.run_after.astimezone(UTC),  # Django sets the process's zone to TIME_ZONE
            headers={_HEADER: changed} if changed else None,
        )
        result = base.TaskResult(
            task=task,
            id=sent.id,
            status=base.TaskResultStatus.READY,
            enqueued_at=timezone.now(),
            started_at=None,
            finished_at=None,
            last_attempted_at=None,
            args=args,
            kwargs=kwargs,
            backend=self.alias,
            errors=[],
            worker_ids=[],
        )
        signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> Any:
        from taskhub.celery import codecs
        from taskhub.models import Task
        from taskhub.store import audit, payloads
        from taskhub.store.records import Sent

        row = Task.objects.filter(id=result_id).first() if str(result_id).isprintable() else None
        if row and row.type not in _defined:
            with suppress(ImportError):
                import_string(row.type)
        if row is None or row.type not in _defined:
            raise exceptions.TaskResultDoesNotExist(result_id)
        task, kind = _defined[row.type]
        changed = (payloads.load(row.options) or {}).get("headers", {}).get(_HEADER, {})
        if "run_after" in changed:
            changed["run_after"] = datetime.fromisoformat(changed["run_after"])
        if row.queue != task.queue_name and (not self.queues or row.queue in self.queues):
            changed["queue_name"] = row.queue
        args, kwargs, _ = codecs.unpack_call(types.of(kind), cast(Sent, row))
        runs = audit.attempts(row)
        result = base.TaskResult(
            task=task.using(backend=self.alias, **changed),
            id=row.id,
            status=_STATUSES[row.status],
            enqueued_at=_local(row.created_at),
            started_at=_local(runs[0].started_at if runs else None),
            finished_at=_local(row.finished_at),
            last_attempted_at=_local(row.started_at),
            args=args,
            kwargs=kwargs,
            backend=self.alias,
            errors=[_error(run.error, run.traceback) for run in runs if run.error],
            worker_ids=[run.worker for run in runs],
        )
        # The class is frozen, and takes no return value.
        object.__setattr__(result, "_return_value", codecs.unpack_result(kind.app, row.result, row.result_body))
        return result


def _refuse_foreign(task: Any) -> None:
    """Workers learn of a type when it is defined on this backend, so they would never run one that was not."""
    original = task.func.__globals__.get(task.func.__name__)
    if isinstance(original, base.Task) and not isinstance(original.get_backend(), Backend):
        raise InvalidTask(f"Define {task.module_path} with @task(backend={task.backend!r}), so that workers know it.")


def _priority(djangos: int) -> int:
    """From -100..100 to 0..10. Only 0 becomes the default, so any other value still sorts before or after it."""
    return 5 + int(math.copysign(math.ceil(abs(djangos) / 20), djangos))


def _local(moment: datetime | None) -> datetime | None:
    return moment if moment is None or settings.USE_TZ else timezone.make_naive(moment)


def _error(error: dict[str, str], traceback: str) -> Any:
    # An attempt keeps only the class's name. Its traceback has the module too, unless that is `builtins`.
    paths = re.findall(rf"^[ |]*((?:[\w<>]+\.)*{re.escape(error['type'])})(?::|$)", traceback, re.MULTILINE)
    path = paths[-1] if paths else _CAUSES.get(error["cause"], "Exception")
    path = path if "." in path else f"builtins.{path}"
    return base.TaskError(exception_class_path=path, traceback=traceback or error["message"])
