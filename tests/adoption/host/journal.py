"""Every hook and signal, written to a file under the scenario that caused it."""

import json
import os
from contextvars import ContextVar

from celery import Task, current_task, signals

playing = ContextVar("scenario", default="")


def scenario():
    return (current_task and current_task.request.get("scenario")) or playing.get()


def write(what, task_id, name=None):
    if name != "taskhub.settle":
        with open(os.environ["HOST_FOLDER"] + "/journal.jsonl", "a") as file:
            file.write(json.dumps({"scenario": scenario(), "id": task_id, "pid": os.getpid(), "what": what}) + "\n")


def read(about):
    with open(os.environ["HOST_FOLDER"] + "/journal.jsonl", "a+") as file:
        file.seek(0)
        return [json.loads(line) for line in file.read().split("\n")[:-1] if f'"{about}"' in line]


def kind(error):
    return type(error).__name__


class Hooked(Task):
    """A base class of the host's own."""

    def before_start(self, task_id, args, kwargs):
        write(f"before_start {list(args)} {kwargs}", task_id)

    def on_success(self, retval, task_id, args, kwargs):
        write(f"on_success {retval}", task_id)

    def on_retry(self, exc, task_id, args, kwargs, einfo):
        write(f"on_retry {kind(exc)}", task_id)

    def on_failure(self, exc, task_id, args, kwargs, einfo):
        write(f"on_failure {kind(exc)} {list(args)}", task_id)

    def after_return(self, status, retval, task_id, args, kwargs, einfo):
        write(f"after_return {status}", task_id)


@signals.before_task_publish.connect
def _before_publish(sender, headers, body, routing_key, **_):
    headers["scenario"] = scenario()
    write(f"publish {list(body[0])} {body[1]} to {routing_key}", headers["id"], sender)


@signals.after_task_publish.connect
def _after_publish(sender, headers, **_):
    write("published", headers["id"], sender)


@signals.task_prerun.connect
def _prerun(sender, task_id, **_):
    write("prerun", task_id, sender.name)


@signals.task_postrun.connect
def _postrun(sender, task_id, state, **_):
    write(f"postrun {state}", task_id, sender.name)


@signals.task_success.connect
def _success(sender, **_):
    write("success", sender.request.id, sender.name)


@signals.task_retry.connect
def _retry(sender, request, **_):
    write("retry", request.id, sender.name)


@signals.task_failure.connect
def _failure(sender, task_id, exception, **_):
    write(f"failure {kind(exception)}", task_id, sender.name)


@signals.task_revoked.connect
def _revoked(sender, request, terminated, expired, **_):
    write(f"revoked terminated={bool(terminated)} expired={bool(expired)}", request.id, sender.name)
