"""Procrastinate, with an async task and autocommit, which spare it a thread switch and two round trips."""

import os
from collections.abc import Iterable

import procrastinate
from psycopg_pool import ConnectionPool

from benchmarks import probe

URL = os.environ["BENCH_DATABASE_URL"]
connector = procrastinate.PsycopgConnector(conninfo=URL, configure=lambda connection: connection.set_autocommit(True))
app = procrastinate.App(connector=connector)


@app.task(name="noop")
async def noop(n: int) -> None:
    probe.mark(n)


def connect() -> None:
    app.open(ConnectionPool(URL, kwargs={"autocommit": True}, open=True))


def submit(numbers: Iterable[int]) -> None:
    for n in numbers:
        noop.defer(n=n)


def submit_many(numbers: Iterable[int]) -> None:
    noop.batch_defer(*({"n": n} for n in numbers))


def succeeded() -> int:
    count = "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'"
    return connector.get_sync_connector().execute_query_one(count)["count"]
