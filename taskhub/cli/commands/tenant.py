import click

from taskhub.cli import project


@click.group()
def command() -> None:
    """Create tenants, and set their limits."""


@command.command()
@click.argument("name")
@click.option("--rate", default="")
@click.option("--concurrency", type=int)
def create(name: str, rate: str, concurrency: int | None) -> None:
    """Create a tenant."""
    project.load()
    from taskhub.store import tenants

    tenants.create(name, rate=rate, concurrency=concurrency)
