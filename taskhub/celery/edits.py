"""Changing a stored payload."""

from typing import Any

from taskhub import conf
from taskhub.celery import codecs, types
from taskhub.models import Task
from taskhub.store import payloads
from taskhub.store.records import NewTask, Sent, check_queue


def unmasked(arguments: dict[str, Any], stored: dict[str, Any], secret: Any) -> dict[str, Any]:
    """People see secret arguments masked, so a mask that comes back means "as it was"."""
    kept = {name: stored[name] for name in secret if name in stored and arguments.get(name) == payloads.MASK}
    return {**arguments, **kept}


def with_payload(task: Task, payload: Any, public_only: bool) -> NewTask:
    """The task with other arguments, checked as at submit. Its options, and whatever follows it, stay."""
    kind, options = types.find(task.type, public_only), payloads.load(task.options) or {}
    arguments = unmasked(kind.arguments.from_payload(payload), payloads.load(task.payload), options.get("secret", ()))
    text = payloads.encode(arguments, "payload", conf.settings().max_payload_bytes)
    parsed = kind.arguments.parse(text)
    queue = kind.queue_for(arguments) if kind.declared.queue_from else None
    edited = NewTask(task.type, text, check_queue(queue or task.queue), priority=task.priority, options=options)
    if task.body is not None:
        canvas = codecs.unpack_call(kind, Sent._make(getattr(task, field) for field in Sent._fields))[2]
        if any(canvas.values()):
            edited.codec = task.codec
            edited.payload, edited.body = codecs.pack_call(kind, (), parsed, canvas, task.codec)
    return edited
