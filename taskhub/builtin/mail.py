"""Sends the running task's mail over SMTP or, in development with no server set, keeps it as a file."""

import smtplib
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, unquote, urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.utils.encoding import punycode
from pydantic import AfterValidator, Field

from taskhub import conf
from taskhub.builtin.files import save_file
from taskhub.builtin.headers import mailboxes
from taskhub.celery.context import current
from taskhub.errors import PermanentError

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465, "smtp+ssl": 465}


def _smtp_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and not parts.path.strip("/") + parts.query:
            return url
    # Not a ValueError, whose report would show the URL with its password.
    raise ImproperlyConfigured(
        "TASKHUB_EMAIL_URL must look like smtp://host:25, smtp+tls://user:password@host:587 or "
        "smtps://user:password@host:465, with any special characters of the user and password percent-encoded."
    )


def _one_address(text: str) -> str:
    if len(mailboxes(text)) != 1:
        raise ValueError("It must be one email address")
    return text.strip()


class Mail(conf.Section):
    email_url: Annotated[str, AfterValidator(_smtp_url)] = ""
    email_from: Annotated[str, AfterValidator(_one_address)] = ""
    email_timeout_seconds: float = Field(default=30, gt=0)
    dev: bool = False


class MailDeferred(Exception):
    """Another attempt may succeed."""


def send(message: EmailMessage) -> dict[str, Any]:
    given = Mail.get()
    message.from_email = given.email_from or settings.DEFAULT_FROM_EMAIL
    # The same in every attempt, so that a mailbox can drop the copy that a crash after sending would cause.
    message_id = f"<{quote(current().id, safe='')}@{punycode(mailboxes(message.from_email)[0].domain)}>"
    message.extra_headers["Message-ID"] = message_id
    if given.email_url:
        return {"delivered": "smtp", "messageId": message_id, "refused": _send_over_smtp(message, given)}
    if given.dev:
        file = save_file("message.eml", message.message().as_bytes())
        return {"delivered": "file", "messageId": message_id, "file": file}
    raise PermanentError("No mail server is set. Set TASKHUB_EMAIL_URL, such as smtp+tls://user:password@host:587.")


def _send_over_smtp(message: EmailMessage, given: Mail) -> dict[str, str]:
    """Returns the reply for each recipient that was refused for good while others were accepted."""
    backend, refused = _backend(given), dict[str, str]()
    try:
        backend.open()
        assert backend.connection is not None
        _watch_recipients(backend.connection, refused)
        backend.send_messages([message])
    except smtplib.SMTPRecipientsRefused:
        raise PermanentError(f"The mail server refused every recipient: {'; '.join(refused.values())}") from None
    except smtplib.SMTPResponseException as error:
        problem = f"The mail server answered {_reply(error.smtp_code, error.smtp_error)}"
        raise (PermanentError if 500 <= error.smtp_code < 600 else MailDeferred)(problem) from None
    except OSError as error:
        raise MailDeferred(f"The mail server of TASKHUB_EMAIL_URL cannot be used: {error}") from error
    finally:
        with suppress(OSError):  # a failed goodbye must not send an accepted message again
            backend.close()
    return refused


def _watch_recipients(connection: smtplib.SMTP, refused: dict[str, str]) -> None:
    """Django reports success if any one recipient is accepted, and drops the others without a word."""
    offer = connection.rcpt

    def rcpt(recip: str, options: Any = ()) -> tuple[int, bytes]:
        code, text = offer(recip, options)
        if 500 <= code < 600:
            refused[recip] = _reply(code, text)
        elif code not in (250, 251):  # stop before anyone has the message, so that the retry gives nobody a second
            raise smtplib.SMTPResponseException(code, text)
        return code, text

    connection.rcpt = rcpt  # type: ignore[method-assign]


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _backend(given: Mail) -> EmailBackend:
    url = urlsplit(given.email_url)
    return EmailBackend(
        host=url.hostname,
        port=url.port or _PORTS[url.scheme],
        username=unquote(url.username or ""),
        password=unquote(url.password or ""),
        use_tls=url.scheme == "smtp+tls" or (url.scheme == "smtp" and bool(url.password)),  # no password in the clear
        use_ssl=url.scheme in ("smtps", "smtp+ssl"),
        timeout=given.email_timeout_seconds,
    )
