from operator import itemgetter
from typing import Any

import click

from taskhub.cli import bulk, client, inputs, output

_COLUMNS: output.Columns = {
    "name": itemgetter("name"),
    "rate": itemgetter("rate"),
    "start rate": itemgetter("startRate"),
    "concurrency": itemgetter("concurrency"),
    "backlog": itemgetter("backlog"),
    "paused": lambda tenant: "yes" if tenant["paused"] else "no",
}


_limit_options = inputs.options(
    click.option("--rate", metavar="RATE", help="Submits over HTTP, such as 10/m."),
    click.option("--start-rate", "startRate", metavar="RATE", help="Starts, such as 5/s."),
    click.option("--concurrency", metavar="N", help="Most tasks running at once."),
    click.option("--backlog", metavar="N", help="Most tasks waiting, past which submits are refused."),
    output.json_option,
)


def _given(limits: dict[str, str | None]) -> dict[str, Any]:
    return {name: None if text.lower() == "none" else text for name, text in limits.items() if text is not None}


@click.group()
def command() -> None:
    """Create tenants, and set their limits."""


@command.command()
@click.argument("name")
@_limit_options
def create(name: str, as_json: bool, **limits: str | None) -> None:
    """Create a tenant."""
    output.item(client.connect().post("api/tenants", {"name": name, **_given(limits)}), as_json, _COLUMNS)


@command.command()
@click.argument("name")
@_limit_options
def update(name: str, as_json: bool, **limits: str | None) -> None:
    """Change a tenant's limits, at once. `none` removes one."""
    if not (given := _given(limits)):
        raise click.UsageError("Give a limit to change, such as --rate 10/m.")
    output.item(client.connect().call("PATCH", f"api/tenants/{client.segment(name)}", given), as_json, _COLUMNS)


@command.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List tenants, with their limits."""
    output.listing(bulk.rows(client.connect(), "api/tenants"), as_json, _COLUMNS)
