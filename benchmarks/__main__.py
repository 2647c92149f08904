"""Measure taskhub beside its peers. Run nothing else on the machine meanwhile."""

import contextlib
import os
import platform
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import click

from benchmarks.contenders import OURS, PEERS, PEERS_ENVIRONMENT, TASKHUB, Contender
from benchmarks.measures import OVER_HTTP, measure_http, measure_queue
from benchmarks.report import HEADINGS, number, print_report
from benchmarks.trial import TrialFailed, fresh_trial
from tests.servers import MySQL, Postgres, RabbitMQ

PEER_NAMES = [peer.name for peer in PEERS]
QUICK_SCALE = 0.25


def parse_peers(context: click.Context, option: click.Parameter, names: str) -> list[Contender]:
    choice = click.Choice(PEER_NAMES, case_sensitive=False)
    chosen = {choice.convert(name, option, context) for name in names.replace(",", " ").split()}
    return [peer for peer in PEERS if peer.name in chosen]


@click.command(help=__doc__)
@click.argument("measures", nargs=-1, type=click.Choice(TASKHUB.measures, case_sensitive=False))
@click.option("--peers", default=", ".join(PEER_NAMES), callback=parse_peers, show_default=True, help="'' for none.")
@click.option("--repeats", type=click.IntRange(min=1), help="[default: 3, or 1 with --quick]")
@click.option("--quick", is_flag=True, help="A quarter of the work: shows that all runs, but the figures are rough.")
def main(measures: Sequence[str], peers: list[Contender], repeats: int | None, quick: bool) -> None:
    wanted = set(measures or TASKHUB.measures)
    if wanted & {"bulk", "http-bulk"}:
        wanted.add("submit")  # their yardstick
    contenders = [each for each in (*OURS, *peers) if wanted.intersection(each.measures)]
    database_types = dict.fromkeys(each.database for each in contenders)
    missing = [server.missing() for server in (*database_types, RabbitMQ)]
    if wanted & OVER_HTTP and not shutil.which("wrk"):
        missing.append("The http measure needs wrk: apt-get install wrk")
    if any(missing):
        raise click.ClickException("\n".join(filter(None, missing)))
    if peers:
        install_peers()

    samples: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    failed: list[str] = []
    with contextlib.ExitStack() as servers:
        broker = servers.enter_context(RabbitMQ())
        databases = {kind: kind() for kind in database_types}
        for database in databases.values():
            servers.enter_context(database)
        versions = ", ".join(f"{type(each).__name__} {each.version}" for each in (*databases.values(), broker))
        click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}")
        # Contenders take turns, so that a slow minute of the machine does not fall on one of them.
        for contender in contenders * (repeats or (1 if quick else 3)):
            try:
                figures = measure(contender, wanted, databases[contender.database], broker, QUICK_SCALE if quick else 1)
            except TrialFailed as error:
                click.echo(f"{contender.name}: {error}", err=True)
                failed.append(contender.name)
                continue
            for figure, value in figures.items():
                samples[contender.name, figure].append(value)
            line = "   ".join(f"{HEADINGS[figure]} {number(value)}" for figure, value in figures.items())
            click.echo(f"{contender.name:20}{line}", err=True)
    print_report(samples)
    if failed:
        click.echo(f"Failed runs, which the medians leave out: {', '.join(failed)}.", err=True)
    if set(failed) & {each.name for each in OURS} or set(failed) - {name for name, _ in samples}:
        raise SystemExit(1)


def install_peers() -> None:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not PEERS_ENVIRONMENT.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, str(PEERS_ENVIRONMENT)], check=True)
    requirements = Path(__file__).with_name("requirements.txt")
    subprocess.run([*uv, "pip", "sync", "--python", str(PEERS_ENVIRONMENT), str(requirements)], check=True)


def measure(
    contender: Contender, wanted: Collection[str], database: MySQL | Postgres, broker: RabbitMQ, scale: float
) -> dict[str, float]:
    measures = set(contender.measures).intersection(wanted)
    figures: dict[str, float] = {}
    if measures - OVER_HTTP:
        with fresh_trial(contender, database, broker) as trial:
            figures |= measure_queue(trial, measures, scale)
    if measures & OVER_HTTP:
        with fresh_trial(contender, database, broker) as trial:
            figures |= measure_http(trial, measures, scale)
    return figures


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
