"""What open streams cost: HTTP submits a second without them and with them, and the database connections in use.

Every stream watches the tenant that is being submitted to, and a dispatcher runs, so each gets all there is to tell.
"""

import json
import selectors
import shutil
import socket
import statistics
import subprocess
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import click

from benchmarks import rig
from benchmarks.measures import HTTP_CONNECTIONS, wrk_command

# isort: split
from taskhub.store import db, tenants

MOST_COST = 0.2


def submit_rate(url: str, key: str, seconds: int, streams: int) -> tuple[float, int]:
    """Submits a second while `streams` are open and being read, and the connections that the database then has."""
    request = f"GET /api/stream HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n".encode()
    with ExitStack() as sockets, selectors.DefaultSelector() as selector:
        for _ in range(streams):
            stream = sockets.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port)))
            stream.sendall(request)
            selector.register(stream, selectors.EVENT_READ)

        def hearing(word: bytes) -> set[int]:
            time.sleep(0.05)
            return {each.fd for each, _ in selector.select(0) if word in each.fileobj.recv(1 << 20)}

        started, told, deadline = set(), set(), time.monotonic() + 60
        while len(started) < streams and time.monotonic() < deadline:
            started |= hearing(b"event: summary")
        body = {"type": "mirror", "payload": {"value": 1}}
        command = wrk_command(f"{url}/api/tasks", key, body, HTTP_CONNECTIONS, seconds)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            while wrk.poll() is None:
                told |= hearing(b"event: task")
            result = json.loads(wrk.stdout.read().splitlines()[-1])
        if result["errors"] or len(told) < streams:
            raise click.ClickException(f"{result['errors']} submits failed; {len(told)} of {streams} streams had news.")
        [(connections,)] = db.query("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE()")
    return result["requests"] / result["seconds"], connections


@click.command(help=__doc__)
@click.option("--streams", default=500, type=click.IntRange(1, 1000), show_default=True)
@click.option("--seconds", default=6, type=click.IntRange(min=2), show_default=True)
@click.option("--repeats", default=4, type=click.IntRange(min=1), show_default=True)
def main(streams: int, seconds: int, repeats: int) -> None:
    if not shutil.which("wrk"):
        raise click.ClickException("This needs wrk: apt-get install wrk")
    with rig.cluster("mysql", *rig.ROOMY) as cluster:
        url, key = cluster.api().url, tenants.create_key()
        cluster.dispatcher()
        submit_rate(url, key, 2, 0)
        rates: dict[int, list[float]] = {0: [], streams: []}
        for repeat in range(repeats):
            for count in sorted(rates, reverse=bool(repeat % 2)):  # in turns, so that a drift favours neither
                rate, connections = submit_rate(url, key, seconds, count)
                rates[count].append(rate)
                click.echo(f"{count:5} streams: {rate:7,.0f} submits/s, {connections} database connections")
    cost = 1 - statistics.median(rates[streams]) / statistics.median(rates[0])
    click.echo(f"{streams} streams cost {cost:.0%} of the rate; under {MOST_COST:.0%}: {rig.verdict(cost < MOST_COST)}")


if __name__ == "__main__":
    main()
