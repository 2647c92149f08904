"""The resolver is a stub, and every connection goes to a server that the test started on loopback."""

import socket
import ssl
import time

import pytest
from django.core.exceptions import ImproperlyConfigured

from taskhub import PermanentError
from taskhub.builtin import destinations, http
from tests.builtin.receivers import certificate, web_server


@pytest.fixture
def names(monkeypatch):
    """For each name, the answers to its look-ups in turn."""
    answers = {}

    def look_up(host, port, *_, **__):
        addresses = [host] if host == "127.0.0.1" else answers[host].pop(0)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


@pytest.fixture
def web(names, settings):
    settings.TASKHUB_WEBHOOK_ALLOW = "127.0.0.1"
    with web_server() as server:
        yield server


# `resolve` only judges what the stub says. It opens no socket.
@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "192.0.0.100",
        "224.0.0.1",
        "255.255.255.255",
        "::1",
        "::",
        "fe80::1%lo",
        "fc00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::127.0.0.1",
        "64:ff9b::10.0.0.1",
        "64:ff9b:1::1",
        "2002:a00:1::",
        "2001::1",
    ],
)
def test_a_name_with_any_address_that_is_not_public_is_refused(names, address):
    names["hooks.test"] = [["11.22.33.44", address]]
    with pytest.raises(PermanentError, match=r"^hooks\.test is not a public address"):
        destinations.resolve("hooks.test", 443)


def test_public_and_allowed_addresses_pass(names, settings):
    settings.TASKHUB_WEBHOOK_ALLOW = "10.1.0.0/16, Intranet.Test"
    passing = ["11.22.33.44", "2a00:1::1", "64:ff9b::11.22.33.44", "10.1.2.3"]
    names |= {"hooks.test": [passing, ["10.2.0.1"]], "intranet.test": [["192.168.1.1"]]}
    assert destinations.resolve("hooks.test", 443) == passing
    assert destinations.resolve("intranet.test", 443) == ["192.168.1.1"]
    with pytest.raises(PermanentError):
        destinations.resolve("hooks.test", 443)


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "http://hooks.test", "*", "10.0.0"])
def test_a_malformed_allow_list_is_refused(settings, entry):
    settings.TASKHUB_WEBHOOK_ALLOW = entry
    with pytest.raises(ImproperlyConfigured, match="TASKHUB_WEBHOOK_ALLOW"):
        destinations.Destinations.get()


def test_the_connection_goes_to_the_address_that_was_checked(web, names):
    names["hooks.test"] = [["127.0.0.1"]]  # a second look-up would fail
    url = web.url()
    assert http.post(url.replace("127.0.0.1", "me:p%40ss@hooks.test"), {}, b"{}", 30).status == 200
    [request] = web.requests[url]
    assert request.headers["Host"] == f"hooks.test:{web.server_port}"
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_tls_checks_the_certificate_against_the_name(names, settings, tmp_path, monkeypatch):
    settings.TASKHUB_WEBHOOK_ALLOW = "127.0.0.1"
    names |= {"hooks.test": [["127.0.0.1"]], "other.test": [["127.0.0.1"]]}
    tls, trusted = certificate(tmp_path, "DNS:hooks.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    monkeypatch.setattr(http, "_tls", http._tls.__wrapped__)
    with web_server(tls) as web:
        assert http.post(f"https://hooks.test:{web.server_port}/", {}, b"{}", 30).body == b"thanks"
        with pytest.raises(ssl.SSLCertVerificationError):
            http.post(f"https://other.test:{web.server_port}/", {}, b"{}", 30)


def endless(start, piece, pause=0):
    def answer(out):
        out.write(start)
        while True:
            out.write(piece)
            time.sleep(pause)

    return answer


def test_an_answer_that_trickles_meets_the_deadline(web):
    with pytest.raises(TimeoutError, match=r"within 0\.5 s"):
        http.post(web.url(endless(b"", b"H", 0.05)), {}, b"{}", 0.5)


@pytest.mark.parametrize(
    "answer",
    [
        endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 999),
        endless(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"8\r\nxxxxxxxx\r\n"),
    ],
)
def test_only_the_start_of_an_endless_reply_is_read(web, answer):
    assert http.post(web.url(answer), {}, b"{}", 30).body == b"x" * http.REPLY_BYTES
