"""The other ends of the built-in types: a mail server and a web server, both on loopback."""

import email
import email.policy
import shutil
import ssl
import subprocess
import threading
import time
import uuid
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller

from tests.harness.stacks import require
from tests.servers import free_port


class Mailbox:
    """Accepts mail, except as an address asks: `550@…` is refused, `451-once@…` at first, `data-554@…` at the end."""

    def __init__(self):
        self.offered, self.accepted, self._deferred = [], [], set()

    def _refusal(self, asked, address):
        if asked[:3].isdigit() and address not in self._deferred:
            if asked.endswith("once"):
                self._deferred.add(address)
            return f"{asked[:3]} Not {address}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := self._refusal(address.partition("@")[0], address):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message, first = email.message_from_bytes(envelope.content, policy=email.policy.default), envelope.rcpt_tos[0]
        message.recipients, message.login = envelope.rcpt_tos, session.auth_data
        self.offered.append(message)
        if refusal := self._refusal(first.partition("@")[0].removeprefix("data-"), first):
            return refusal
        self.accepted.append(message)
        return "250 OK"

    def of(self, task, among=None):
        return [message for message in among or self.accepted if task.id in message["Message-ID"]]


@contextmanager
def mail_server(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, "127.0.0.1", free_port(), server_hostname="mail.test", ready_timeout=60, **options)
    controller.start()
    mailbox.address = f"127.0.0.1:{controller.port}"
    try:
        yield mailbox
    finally:
        controller.stop()


class Request(NamedTuple):
    headers: dict
    body: bytes
    at: float


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, body = self.server.origin + self.path, self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests[url].append(Request(dict(self.headers), body, time.time()))
        answer = (self.server.answers.get(url) or [200]).pop(0)
        if callable(answer):
            with suppress(OSError):
                answer(self.wfile)
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"thanks")

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    def __init__(self, tls):
        super().__init__(("127.0.0.1", free_port()), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.answers = defaultdict(list), {}
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def url(self, *answers):
        """A new URL that gives these answers, then 200. Each is a status, (status, headers) or a function."""
        url = f"{self.origin}/{uuid.uuid4()}?token=hush"
        self.answers[url] = list(answers)
        return url


@contextmanager
def web_server(tls=None):
    with WebServer(tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def certificate(folder, name):
    """A server's TLS context for a name such as `DNS:hooks.test`, and the file that a client must trust."""
    require(not shutil.which("openssl") and "openssl is missing: apt-get install openssl")
    key, signed = folder / "key.pem", folder / "certificate.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
    ]
    subprocess.run(
        [*command, f"subjectAltName={name}", "-keyout", key, "-out", signed], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(signed, key)
    return context, signed
