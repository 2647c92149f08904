import click

from taskhub.cli import actions, client, output


@click.command()
@click.argument("ids", nargs=-1, required=True)
@client.tenant_option
@output.json_option
def command(ids: tuple[str, ...], tenant: str | None, as_json: bool) -> None:
    """Run dead, cancelled or expired tasks again. To choose dead ones by filter, use `dlq replay`."""
    actions.on_each(client.connect(tenant), ids, "retry", as_json)
