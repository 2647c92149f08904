"""The examples of docs/builtin.md that need a mail server or a receiver."""

import json

import pytest

from taskhub.builtin import signing
from tests.harness.manual import blocks, only_block
from tests.servers import wait_for

PAGE = "docs/builtin.md"
(_, SUBMISSIONS), (_, CALLBACK) = blocks(PAGE, "json")


@pytest.mark.parametrize("running_service", ["embedded", "mysql"], indirect=True)
@pytest.mark.parametrize("submission", SUBMISSIONS.splitlines())
def test_each_whole_submission_succeeds(service, owner, submission):
    assert service.cluster.wait(owner.submit(**json.loads(submission))).status == "succeeded"


def test_a_django_view_verifies_a_callback_and_finds_the_event_that_is_shown(service, rf):
    url = service.web.url()
    task = service.run("add", {"a": 1, "b": 2}, tenant="acme", callbackUrl=url)
    [sent] = wait_for(lambda: service.web.requests[url], "the callback")
    request = rf.post("/", sent.body, "application/json", headers=sent.headers)
    view = {"secret": signing.secret_of("acme").secret, "request": request}
    exec(only_block(PAGE, "py"), view)

    shown = json.loads(CALLBACK.replace("…", task.id))
    assert view["event"] == shown | {"timestamp": view["event"]["timestamp"]}
