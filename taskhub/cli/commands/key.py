from typing import Any

import click

from taskhub.cli import bulk, client, inputs, output

_PREFIX_LENGTH = len("th_12345678")


def _state(key: dict[str, Any]) -> str:
    until = f" until {output.moment(key['expiresAt'])}" if key["expiresAt"] else ""
    return f"active{until}" if key["active"] else "revoked"


_COLUMNS: output.Columns = {
    **output.fields("prefix", "role", "tenant", "label"),
    "created": output.time_of("createdAt"),
    "state": _state,
}


def _path(prefix: str) -> str:
    """A whole key is cut to its prefix, so that it ends up in no server's log."""
    return f"api/keys/{client.segment(prefix.strip()[:_PREFIX_LENGTH])}"


def _reveal(key: dict[str, Any], as_json: bool) -> None:
    output.either(key, as_json, key["key"])


@click.group()
def command() -> None:
    """Make, rotate and revoke API keys."""


@command.command()
@click.option("--tenant", metavar="NAME", help="For this tenant.  [default: default]")
@click.option("--operator", is_flag=True, help="For every tenant, and for pauses and limits.")
@click.option("--metrics", is_flag=True, help="For /metrics alone.")
@click.option("--label", default="", help="What it is for.")
@output.json_option
def create(tenant: str | None, operator: bool, metrics: bool, label: str, as_json: bool) -> None:
    """Make a key, and print it. It cannot be shown again."""
    if (tenant is not None) + operator + metrics > 1:
        raise click.UsageError("Give only one of --tenant, --operator and --metrics.")
    role = "operator" if operator else "metrics" if metrics else "tenant"
    _reveal(client.connect(tenant).post("api/keys", {"role": role, "label": label}), as_json)


@command.command("list")
@click.option("--tenant", metavar="NAME", help="Only this tenant's.")
@output.json_option
def list_(tenant: str | None, as_json: bool) -> None:
    """List keys by their prefixes."""
    output.listing(bulk.rows(client.connect(tenant), "api/keys"), as_json, _COLUMNS)


@command.command()
@click.argument("prefix")
@click.option("--grace", type=inputs.span, default=0, metavar="SPAN", help="How long the old key goes on working.")
@output.json_option
def rotate(prefix: str, grace: float, as_json: bool) -> None:
    """Replace a key, and print the new one."""
    _reveal(client.connect().post(f"{_path(prefix)}/rotate", {"graceSeconds": grace}), as_json)


@command.command()
@click.argument("prefix")
@output.json_option
def revoke(prefix: str, as_json: bool) -> None:
    """End a key, at once."""
    output.item(client.connect().call("DELETE", _path(prefix)), as_json, _COLUMNS)
