import json

import pytest

from taskhub.celery import submissions
from taskhub.models import Tenant
from taskhub.store import files, transitions
from tests.builtin.receivers import mail_server, web_server


class Service:
    """A running system whose mail and webhooks reach the test's own servers."""

    def __init__(self, cluster, mailbox, web):
        self.cluster, self.mailbox, self.web = cluster, mailbox, web

    def submit(self, type, payload=None, tenant="default", **more):
        Tenant.objects.get_or_create(name=tenant)
        submission = {"type": type, "payload": payload, "backoff": {"initial": 0.01}, **more}
        return transitions.submit([submissions.prepare(submission, tenant)])[0]

    def run(self, *args, **more):
        return self.finished(self.submit(*args, **more))

    def finished(self, task):
        row = self.cluster.wait(task)
        row.result, row.error = json.loads(row.result or "null"), json.loads(row.error or "null")
        return row

    def stored(self, row):
        return self.cluster.folder / "home" / "files" / row.path

    def file(self, task):
        """Where a succeeded task's one file is."""
        assert task.status == "succeeded", task.error
        return self.stored(files.of_task(task.id).get())


@pytest.fixture(scope="module")
def running_service(request, stacks):
    stack = getattr(request, "param", "embedded")
    with mail_server() as mailbox, web_server() as web, stacks.cluster(stack) as cluster:
        cluster.env |= {
            "TASKHUB_EMAIL_URL": f"smtp://{mailbox.address}",
            "TASKHUB_EMAIL_FROM": "Acme <tasks@acme.test>",
            "TASKHUB_WEBHOOK_ALLOW": "127.0.0.1",
        }
        cluster.run(slots=2)
        yield Service(cluster, mailbox, web)


@pytest.fixture
def service(running_service):
    running_service.cluster.activate()
    return running_service
