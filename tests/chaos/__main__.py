"""Inject faults under a mixed load, then check taskhub's promises against a ledger that the tasks keep."""

import random
import sys
import time

import click

from tests.chaos import faults, rig, run


@click.command(help=__doc__)
@click.option("--seed", type=int, help="Fixes the load and the faults, though not their timing.  [default: random]")
@click.option("--tasks", type=click.IntRange(1, 1_000_000), default=20_000, show_default=True)
@click.option("--faults", "count", type=click.IntRange(1, 1000), default=50, show_default=True)
@click.option("--stack", type=click.Choice(rig.NAMES), default="mysql", show_default=True)
@click.option("--only", type=click.Choice(faults.ON_PROCESSES + faults.ON_SERVERS), multiple=True, help="Such faults.")
@click.option("--unfenced", is_flag=True, help="Let superseded attempts write, to show that the checks can fail.")
def main(seed, tasks, count, stack, only, unfenced):
    possible = faults.ON_PROCESSES + (() if stack == "embedded" else faults.ON_SERVERS)
    if impossible := set(only) - set(possible):
        raise click.UsageError(f"The embedded stack has no server for {', '.join(sorted(impossible))}.")
    seed, started = random.randrange(1_000_000) if seed is None else seed, time.monotonic()
    click.echo(f"Seed {seed}: {tasks:,} tasks and {count} faults on the {stack} stack.")
    with rig.installation(stack) as installation:
        plan = run.deal(seed, count, only or possible)
        outcome = run.run(*installation, seed, tasks, plan, fence=not unfenced, say=click.echo)
        click.echo()
        for name, n in outcome.figures.items():
            click.echo(f"{n:8,}  {name}")
        click.echo()
        for name, found in outcome.violations.items():
            click.echo("\n            ".join([f"{len(found):8,}  {name}", *found[:5]]))
        click.echo(f"\n{'FAILED' if outcome.broken else 'Passed'} in {time.monotonic() - started:.0f} s, seed {seed}.")
        if outcome.broken:
            sys.exit(1)


main()
