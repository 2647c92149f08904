import click

from taskhub.cli import project


@click.group()
def command() -> None:
    """Make and end API keys."""


@command.command()
@click.option("--tenant", metavar="NAME")
@click.option("--operator", "role", flag_value="operator")
@click.option("--metrics", "role", flag_value="metrics")
@click.option("--label", default="")
def create(tenant: str | None, role: str | None, label: str) -> None:
    """Make a key and print it."""
    project.load()
    from taskhub.store import tenants

    click.echo(tenants.create_key(tenant, role or "tenant", label))
