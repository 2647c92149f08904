"""What the fault tests share."""

import json

import pytest

from taskhub.celery import submissions
from taskhub.models import Task
from taskhub.store import transitions, waiting
from tests.servers import wait_for

LEASE = 3

on_embedded = pytest.mark.parametrize("cluster", ["embedded"], indirect=True)
on_servers = pytest.mark.parametrize("cluster", ["mysql"], indirect=True)


def shorten(cluster):
    cluster.env |= {"TASKHUB_LEASE_SECONDS": str(LEASE), "TASKHUB_KILL_GRACE_SECONDS": "0.3"}


def submit(type="faults.work", tenant="default", options=None, **payload):
    submission = {"type": type, "payload": payload, **(options or {})}
    return transitions.submit([submissions.prepare(submission, tenant, public_only=False)])[0].id


def started(cluster, task, attempt=1):
    """Wait until the task's own code runs, and return its entry in the ledger."""
    entries = lambda: [entry for entry in cluster.ledger("start", task) if entry.attempt == attempt]  # noqa: E731
    return wait_for(entries, f"attempt {attempt} of {task} to start")[0]


def starts(cluster, task):
    return [entry.attempt for entry in cluster.ledger("start", task)]


def error(row):
    return json.loads(row.error)


def reason(task):
    return waiting.waiting_on(Task.objects.filter(id=task))[task]["reason"]


def wait_for_reason(task, wanted):
    wait_for(lambda: reason(task) == wanted, f"{task} to be waiting on {wanted}")
