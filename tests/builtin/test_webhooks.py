import json
import time
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils.http import http_date
from standardwebhooks import Webhook, WebhookVerificationError

from taskhub.builtin import signing
from taskhub.builtin.callbacks import CALLBACK
from taskhub.builtin.types import notification
from taskhub.models import Task
from taskhub.store import payloads, transitions
from tests.builtin.receivers import web_server
from tests.servers import wait_for


def verified(request, secret=None):
    return Webhook(secret or signing.secret_of("default").secret).verify(request.body, request.headers)


def notify(service, url, **more):
    return service.run("notification", {"message": "Done", "url": url}, **more)


def test_a_notification_verifies_with_its_own_tenants_secret_only(service):
    url, content = service.web.url(), {"title": "Order", "message": "Shipped 📦", "data": {"id": 7}}
    task = service.run("notification", {**content, "url": url}, tenant="acme")
    [request] = service.web.requests[url]
    event = verified(request, signing.secret_of("acme").secret)
    assert (event["type"], event["data"], request.headers["webhook-id"]) == ("notification", content, task.id)
    assert task.result == {"delivered": "webhook", "status": 200, "reply": "thanks"}
    with pytest.raises(WebhookVerificationError):
        verified(request)


def test_a_rotated_secret_signs_until_its_overlap_ends(service):
    url, old = service.web.url(), signing.secret_of("default").secret
    new = signing.rotate("default", timedelta(hours=1)).secret
    notify(service, url)
    signing.rotate("default", timedelta(0))
    notify(service, url)
    during, after = service.web.requests[url]
    assert verified(during, old) == verified(during, new)
    assert verified(after)
    with pytest.raises(WebhookVerificationError):
        verified(after, new)


def test_failures_that_may_pass_are_retried_under_one_id(service):
    url = service.web.url(500, lambda out: out.write(b"not HTTP\r\n"), (429, {"Retry-After": "soon"}))
    task = notify(service, url)
    assert (task.status, task.attempts) == ("succeeded", 4)
    assert {request.headers["webhook-id"] for request in service.web.requests[url]} == {task.id}


@pytest.mark.parametrize("status", [302, 400, 410])
def test_other_answers_are_permanent_and_no_redirect_is_followed(service, status):
    elsewhere = service.web.url()
    task = notify(service, service.web.url((status, {"Location": elsewhere})))
    assert (task.status, task.attempts, service.web.requests[elsewhere]) == ("dead", 1, [])
    assert str(status) in task.error["message"]
    assert "hush" not in task.error["message"]


def test_retry_after_is_honoured_and_spends_the_retries(service):
    url = service.web.url(*[(503, {"Retry-After": "1"})] * 3)
    task = notify(service, url, maxRetries=1)
    first, second = service.web.requests[url]
    assert second.at - first.at >= 1
    assert (task.status, task.error["type"]) == ("dead", "DeliveryFailed")


def test_retry_after_may_be_a_date_and_counts_for_a_day_at_most(service):
    soon = int(time.time()) + 3600
    for asked, due in ((http_date(soon), soon), ("9" * 400, time.time() + 86_400)):
        task = notification.delay("Done", service.web.url((429, {"Retry-After": asked})))
        assert service.cluster.wait(task, "retrying").run_at.timestamp() == pytest.approx(due, abs=120)


def test_loopback_is_refused_unless_it_is_allowed(service):
    service.cluster.worker("-Q", "guarded", slots=1, TASKHUB_WEBHOOK_ALLOW="")
    with web_server() as web:
        task = notify(service, web.url(), queue="guarded")
        echo = service.run("echo", queue="guarded", callbackUrl=web.url())
        callback = service.finished(Task.objects.get(actor=f"task:{echo.id}"))
    for refused in (task, callback):
        assert (refused.status, refused.attempts) == ("dead", 1)
        assert "TASKHUB_WEBHOOK_ALLOW" in refused.error["message"]
    assert not web.requests


def called_back(service, url, times=1):
    wait_for(lambda: len(service.web.requests[url]) >= times, "the callback")
    return verified(service.web.requests[url][-1])


def test_a_callback_tells_of_a_success_and_is_retried(service):
    url = service.web.url((503, {"Retry-After": "1"}))
    task = service.run("add", {"a": 1, "b": 2}, callbackUrl=url, idempotencyKey="sum")
    callback = Task.objects.get(type=CALLBACK, actor=f"task:{task.id}")  # it committed with the success
    event = called_back(service, url, times=2)
    assert event["type"] == "task.succeeded"
    assert event["data"] == {
        "id": task.id,
        "type": "add",
        "tenant": "default",
        "status": "succeeded",
        "attempts": 1,
        "idempotencyKey": "sum",
        "result": 3,
        "error": None,
    }
    assert "hush" not in json.dumps(payloads.shown(callback.payload, callback.options))


def test_a_callback_tells_of_a_death_once_and_not_of_each_attempt(service):
    url = service.web.url()
    task = service.run("fail", {"message": "Boom"}, callbackUrl=url, maxRetries=2)
    event = called_back(service, url)
    assert event["type"] == "task.dead"
    assert event["data"]["error"] == {"cause": "exception", "type": "ValueError", "message": "Boom"}
    assert Task.objects.filter(actor=f"task:{task.id}").count() == 1


def test_a_callback_commits_or_rolls_back_with_the_finish(service):
    url = service.web.url()
    task = service.submit("echo", callbackUrl=url, queue="nobody-works-here")
    with transaction.atomic():
        transitions.cancel([task.id])
        transaction.set_rollback(True)
    assert not Task.objects.filter(actor=f"task:{task.id}").exists()
    transitions.delete([task.id])
    assert called_back(service, url)["type"] == "task.cancelled"


def test_each_tenant_has_a_secret_that_it_can_rotate(database, owner, outsider):
    def secrets():
        return [client.get("/api/webhook-secret").json()["secret"] for client in (owner, outsider)]

    mine, theirs = secrets()
    assert secrets() == [mine, theirs]
    rotated = owner.post("/api/webhook-secret/rotate").json()["secret"]
    assert secrets() == [rotated, theirs]
    assert len({mine, theirs, rotated}) == 3
