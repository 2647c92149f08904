import click

from taskhub import pulse
from taskhub.cli.exits import Failure


@click.command()
@click.option("--ready", is_flag=True, help="Also fail while it is cut off from the database or the broker.")
@click.option(
    "--within",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How lately it must have shown a sign of life.",
)
def command(ready: bool, within: float) -> None:
    """Check the worker or dispatcher in this container.

    Exits with 0 if it is alive, else 1. It loads no Django and opens no connection.
    """
    readings = pulse.readings()
    if not readings:
        raise Failure("No worker or dispatcher is running here, as this user and with this temporary folder.")
    for reading in readings:
        if reading.silent_seconds > within:
            raise Failure(f"The {reading.who} has shown no sign of life for {reading.silent_seconds:.0f} s.")
        if ready and reading.problem:
            raise Failure(f"The {reading.who} is not ready. {reading.problem}")
    click.echo("ready" if ready else "alive")
