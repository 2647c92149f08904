from typing import Any

import click

from taskhub.cli import actions, bulk, client, output


def _remark(task: dict[str, Any]) -> str | None:
    return output.error(task["error"]) or (task["waitingOn"] or {}).get("message")


_COLUMNS: output.Columns = {
    **output.fields("id", "tenant", "type", "status", "attempts"),
    "created": output.time_of("createdAt"),
    "note": _remark,
}


@click.command()
@actions.filters
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@click.option("--all", "unlimited", is_flag=True, help="Without a limit.")
@client.tenant_option
@output.json_option
def command(limit: int, unlimited: bool, tenant: str | None, as_json: bool, **filters: str | None) -> None:
    """List tasks, newest first."""
    api = client.connect(tenant, with_types=filters["type"] is not None)
    output.listing(bulk.rows(api, "api/tasks", None if unlimited else limit, **filters), as_json, _COLUMNS)
