import click

from taskhub.cli import actions, client, inputs, output


@click.command()
@click.argument("ids", nargs=-1)
@actions.filters
@click.option("--dry-run", is_flag=True, help="Only count what the filters match.")
@client.tenant_option
@output.json_option
def command(ids: tuple[str, ...], dry_run: bool, tenant: str | None, as_json: bool, **filters: str | None) -> None:
    """Cancel tasks, by id or by filter. Filters match running tasks only if --status names them."""
    given = inputs.given(filters)
    if bool(ids) == bool(given) or (ids and dry_run):
        raise click.UsageError("Give either ids, or filters such as --type. --dry-run goes with filters.")
    api = client.connect(tenant, with_types="type" in given)
    if ids:
        actions.on_each(api, ids, "cancel", as_json)
        return
    count = 0
    while True:
        answer = api.post("api/tasks/cancel", {**given, "dryRun": dry_run})
        count += answer["count"]
        if dry_run or not answer["more"]:
            break
    verb = "Cancelled" if not dry_run else "Would cancel over" if answer["more"] else "Would cancel"
    output.either({**answer, "count": count}, as_json, f"{verb} {output.count(count, 'task')}.")
