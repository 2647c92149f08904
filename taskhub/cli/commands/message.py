from operator import itemgetter
from typing import Any

import click

from taskhub.cli import bulk, client, inputs, output

_KEPT, _SUBSCRIPTIONS, _GRANTS = "api/messages/kept", "api/messages/subscriptions", "api/messages/grants"
_KEPT_COLUMNS: output.Columns = {
    "id": itemgetter("id"),
    "time": output.time_of("createdAt"),
    "exchange": itemgetter("exchange"),
    "key": itemgetter("routingKey"),
    **output.fields("reason", "detail"),
}

_filters = inputs.options(
    click.option("--exchange", help="Only this exchange."),
    click.option("--reason", help="unroutable, refused or invalid."),
    client.tenant_option,
    output.json_option,
)
_order = inputs.options(
    click.argument("ids", nargs=-1, type=int),
    _filters,
    click.option("--limit", type=int, help="Take at most this many, the oldest.  [default: 1000]"),
    click.option("--dry-run", "dryRun", is_flag=True, help="Only count them."),
)


@click.group()
def command() -> None:
    """Exchange plain messages with other services."""


@command.command()
@click.argument("exchange")
@click.argument("body")
@click.option("--key", "routingKey", help="The routing key.")
@click.option("--field", "routingField", metavar="NAME", help="Take the routing key from this field of the body.")
@click.option("--by-header", "routingHeader", metavar="NAME", help="Take the routing key from this header.")
@click.option("--header", "headers", multiple=True, metavar="NAME=VALUE")
@click.option("--id", "messageId", help="Its message_id.")
@client.tenant_option
def publish(body: str, headers: tuple[str, ...], tenant: str | None, **message: Any) -> None:
    """Publish BODY (JSON, text, or - for standard input), and print its id."""
    if not all("=" in header for header in headers):
        raise click.BadParameter("Write NAME=VALUE.", param_hint="--header")
    message |= {"body": inputs.payload(body), "headers": dict(header.split("=", 1) for header in headers)}
    output.line(client.connect(tenant).post("api/messages", message)["messageId"])


@command.command()
@client.tenant_option
@output.json_option
def counts(tenant: str | None, as_json: bool) -> None:
    """Count the messages that wait to be sent, and those that were kept."""
    answer = client.connect(tenant).get("api/messages")
    if as_json:
        return output.data(answer)
    output.line(f"{output.count(answer['waiting'], 'message')} waiting to be sent.")
    rows = ((row["exchange"], row["reason"], row["count"]) for row in answer["kept"])
    output.table(("exchange", "reason", "kept"), rows, "None kept.")


@command.command()
@_filters
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
def kept(tenant: str | None, as_json: bool, limit: int, **query: Any) -> None:
    """List the messages that got nowhere, and why."""
    output.listing(bulk.rows(client.connect(tenant), _KEPT, limit, **query), as_json, _KEPT_COLUMNS, "None kept.")


@command.command()
@click.argument("id", type=click.IntRange(0))
@output.json_option
def show(id: int, as_json: bool) -> None:
    """Show a kept message, with its headers and body."""
    (output.data if as_json else output.facts)(client.connect().get(f"{_KEPT}/{id}"))


@command.command()
@_order
def retry(tenant: str | None, as_json: bool, **options: Any) -> None:
    """Send kept messages on their way again: those with these IDS, or all that match."""
    answer = client.connect(tenant, with_types=True).post(f"{_KEPT}/retry", inputs.given(options))
    _report(answer, "Would retry" if options["dryRun"] else "Sent on", as_json)


@command.command()
@_order
@click.option("--yes", is_flag=True, help="Do not ask first.")
def purge(tenant: str | None, as_json: bool, yes: bool, **options: Any) -> None:
    """Delete kept messages: those with these IDS, or all that match."""
    api, order = client.connect(tenant), inputs.given(options)
    if not (yes or order["dryRun"]):
        order = bulk.confirmed(api, f"{_KEPT}/purge", order, "kept message")
    _report(api.post(f"{_KEPT}/purge", order), "Would purge" if order["dryRun"] else "Purged", as_json)


def _report(answer: dict[str, int], did: str, as_json: bool) -> None:
    output.either(answer, as_json, f"{did} {output.count(answer['count'], 'message')}.")


@command.command()
@click.argument("type")
@click.argument("exchange")
@click.argument("keys", nargs=-1)
@click.option("--into", metavar="PARAMETER", help="Give the whole body to this parameter.")
@client.tenant_option
def subscribe(tenant: str | None, **binding: Any) -> None:
    """Make a task of TYPE from each message on EXCHANGE that matches KEYS (default: all). Prints the id."""
    output.line(str(client.connect(tenant, with_types=True).post(_SUBSCRIPTIONS, inputs.given(binding))["id"]))


@command.command()
@client.tenant_option
@output.json_option
def subscriptions(tenant: str | None, as_json: bool) -> None:
    """List the subscriptions, and whether the broker has them."""
    columns = output.fields("id", "tenant", "exchange", "keys", "type", "status", "error")
    output.listing(bulk.rows(client.connect(tenant), _SUBSCRIPTIONS), as_json, columns, "No subscriptions.")


@command.command()
@click.argument("id", type=click.IntRange(0))
def unsubscribe(id: int) -> None:
    """End a subscription. The messages that wait for it still become tasks."""
    client.connect().call("DELETE", f"{_SUBSCRIPTIONS}/{id}")
    output.note(f"Subscription {id} takes no more messages.")


@command.command()
@click.argument("tenant")
@click.argument("exchange")
def grant(tenant: str, exchange: str) -> None:
    """Let TENANT publish to EXCHANGE over HTTP."""
    client.connect(tenant).post(_GRANTS, {"exchange": exchange})
    output.note(f"Tenant {tenant!r} may publish to {exchange!r}.")


@command.command()
@click.argument("tenant")
@click.argument("exchange")
def revoke(tenant: str, exchange: str) -> None:
    """Take a grant back."""
    client.connect(tenant).call("DELETE", f"{_GRANTS}?exchange={client.segment(exchange)}")
    output.note(f"Tenant {tenant!r} may no longer publish to {exchange!r}.")


@command.command()
@client.tenant_option
@output.json_option
def grants(tenant: str | None, as_json: bool) -> None:
    """List who may publish where."""
    columns = output.fields("tenant", "exchange")
    output.listing(bulk.rows(client.connect(tenant), _GRANTS), as_json, columns, "No grants.")
