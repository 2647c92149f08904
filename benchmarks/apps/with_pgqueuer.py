"""PgQueuer on asyncpg and uvloop, with its default (durable) tables. Run it for a worker, with a batch size or not."""

import functools
import os
import sys
from collections.abc import Iterable, Sequence

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, PgQueuer, Queries

from benchmarks import probe

URL = os.environ["BENCH_DATABASE_URL"]
run = uvloop.new_event_loop().run_until_complete


async def work(**options: int) -> None:
    queuer = PgQueuer(AsyncpgDriver(await asyncpg.connect(URL)))

    @queuer.entrypoint("noop")
    async def noop(job: Job) -> None:
        probe.mark(int(job.payload))

    await queuer.run(**options)


@functools.cache
def connect() -> Queries:
    return Queries(AsyncpgDriver(run(asyncpg.connect(URL))))


def submit(numbers: Iterable[int]) -> None:
    async def enqueue(queries: Queries) -> None:
        for n in numbers:
            await queries.enqueue("noop", b"%d" % n)

    run(enqueue(connect()))


def submit_many(numbers: Sequence[int]) -> None:
    run(connect().enqueue(["noop"] * len(numbers), [b"%d" % n for n in numbers], [0] * len(numbers)))


def succeeded() -> int:
    return run(connect().driver.fetch("SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'"))[0]["count"]


if __name__ == "__main__":
    run(work(batch_size=int(sys.argv[1])) if sys.argv[1:] else work())
