import email as emails
import json

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured

from taskhub import InvalidInput
from taskhub.builtin.mail import Mail
from taskhub.builtin.types import email
from taskhub.celery import submissions
from tests.builtin.receivers import certificate, mail_server


def test_a_message_reaches_the_server_whole(service):
    task = service.run(
        "email",
        {
            "to": 'ann@example.com, "Bö, Jr." <bo@bücher.example>',
            "cc": ["J. Cy <cy@example.com>"],
            "bcc": "hidden@example.com",
            "replyTo": "help@example.com",
            "subject": "Grüße 🎉\n",
            "body": "Héllo\n.\nBcc: nobody@example.com",
            "html": "<p>Héllo</p>",
        },
    )
    [message] = service.mailbox.of(task)
    assert message.recipients == ["ann@example.com", "bo@xn--bcher-kva.example", "cy@example.com", "hidden@example.com"]
    assert [address.display_name for address in message["To"].addresses] == ["", "Bö, Jr."]
    assert (message["From"], message["Reply-To"]) == ("Acme <tasks@acme.test>", "help@example.com")
    assert message["Subject"] == "Grüße 🎉"
    assert "hidden" not in message.as_string()
    assert message.get_body(["plain"]).get_content().splitlines() == ["Héllo", ".", "Bcc: nobody@example.com"]
    assert message.get_body(["html"]).get_content().strip() == "<p>Héllo</p>"
    assert task.result == {"delivered": "smtp", "messageId": f"<{task.id}@acme.test>", "refused": {}}


@pytest.mark.parametrize(("to", "code"), [("550@example.com", "550"), ("data-554@example.com", "554")])
def test_a_refusal_of_class_5_is_permanent(service, to, code):
    task = service.run("email", to)
    assert (task.status, task.attempts) == ("dead", 1)
    assert f"{code} Not {to}" in task.error["message"]


def test_a_refusal_of_class_4_is_retried_with_the_same_message_id(service):
    task = service.run("email", "data-451-once@example.com")
    assert (task.status, task.attempts) == ("succeeded", 2)
    first, second = service.mailbox.of(task, service.mailbox.offered)
    assert first["Message-ID"] == second["Message-ID"]


def test_when_one_recipient_is_deferred_each_still_gets_one_copy(service):
    task = service.run("email", {"to": ["ann@example.com", "450-once@example.com", "550@example.com"]})
    assert (task.status, task.attempts) == ("succeeded", 2)
    assert [message.recipients for message in service.mailbox.of(task)] == [["ann@example.com", "450-once@example.com"]]
    assert task.result["refused"] == {"550@example.com": "550 Not 550@example.com"}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("subject", "Hi\r\nBcc: eve@example.com"),
        ("subject", "Hi\u2028Bcc: eve@example.com"),
        ("to", "ann@example.com\nBcc: eve@example.com"),
        ("to", "=?utf-8?q?Ann=0ABcc=3A_eve?= <ann@example.com>"),
        ("to", "ann@example.com eve@example.com"),
        ("to", "ann"),
        ("to", ""),
        ("to", []),
        ("to", 5),
        ("to", "(" * 1999),
        ("cc", ["ann@example.com"] * 101),
        ("bcc", "ann@example.com>\r\nRCPT TO:<eve@example.com"),
        ("replyTo", "<ann@example.com"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_not_one_header_is_refused_at_submit(field, value):
    with pytest.raises(InvalidInput) as refusal:
        submissions.prepare({"type": "email", "payload": {"to": "ann@example.com", field: value}}, "default")
    assert list(refusal.value.fields) == [f"payload.{field}"]


def test_a_call_from_python_is_checked_too(service):
    assert service.mailbox.of(service.finished(email.delay("ann@example.com", "Hi")))
    task = service.finished(email.delay("ann@example.com", "Hi\nBcc: eve@example.com"))
    assert (task.status, task.attempts) == ("dead", 1)
    assert task.error["message"].startswith("subject: It must be one line")


def test_with_no_server_it_writes_a_file_in_development_and_fails_in_production(service):
    service.cluster.worker("-Q", "dev", slots=1, TASKHUB_EMAIL_URL="", TASKHUB_DEV="1")
    task = service.run("email", json.dumps({"to": "user@example.com", "subject": "Welcome"}), queue="dev")
    assert emails.message_from_bytes(service.file(task).read_bytes())["Subject"] == "Welcome"
    assert task.result["file"]["contentType"] == "message/rfc822"

    service.cluster.worker("-Q", "production", slots=1, TASKHUB_EMAIL_URL="")
    task = service.run("email", "user@example.com", queue="production")
    assert (task.status, task.attempts) == ("dead", 1)
    assert "TASKHUB_EMAIL_URL" in task.error["message"]


def test_a_password_goes_only_over_tls(service, tmp_path):
    tls, trusted = certificate(tmp_path, "IP:127.0.0.1")
    with mail_server(
        tls_context=tls, authenticator=lambda *given: AuthResult(success=True, auth_data=given[-1])
    ) as box:
        url = f"smtp://me%40acme.test:p%2Fss@{box.address}"
        service.cluster.worker("-Q", "tls", slots=1, TASKHUB_EMAIL_URL=url, SSL_CERT_FILE=str(trusted))
        [message] = box.of(service.run("email", "ann@example.com", queue="tls"))
    assert tuple(message.login) == (b"me@acme.test", b"p/ss")  # this server offers a login only after STARTTLS
    task = service.run("email", "ann@example.com", queue="tls", maxRetries=1)
    assert (task.status, task.attempts, task.error["type"]) == ("dead", 2, "MailDeferred")


def test_a_malformed_url_is_refused_without_showing_its_password(settings):
    settings.TASKHUB_EMAIL_URL = "smtp://me:hush/hush@mail.test"
    with pytest.raises(ImproperlyConfigured, match="percent-encoded") as refusal:
        Mail.get()
    assert "hush" not in str(refusal.value)
