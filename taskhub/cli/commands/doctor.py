from collections.abc import Iterator

import click

from taskhub.cli import client, output, project
from taskhub.cli.exits import Exit, Failure
from taskhub.cli.findings import Finding

_COLORS = {"ok": "green", "warning": "yellow", "error": "red"}
_FIXES = {
    "database": "Check TASKHUB_DATABASE_URL on the server, and that `taskhub migrate` has run.",
    "broker": "Check TASKHUB_BROKER_URL on the server, and that the broker runs.",
    "dispatcher": "Start `taskhub dispatcher`.",
}


@click.command()
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@output.json_option
def command(strict: bool, as_json: bool) -> None:
    """Check the installation, and say how to fix what is wrong."""
    findings = list(_over_http() if client.url() else _here())
    healthy = all(each.level == "ok" or (each.level == "warning" and not strict) for each in findings)
    if as_json:
        output.data({"healthy": healthy, "findings": [each._asdict() for each in findings]})
    else:
        for each in findings:
            level = click.style(f"{each.level:<7}", fg=_COLORS[each.level])
            click.echo(f"{level}  {each.check:<10}  {output.plain(f'{each.message} {each.fix}'.strip())}")
    if not healthy:
        raise click.exceptions.Exit(Exit.FAILED)


def _here() -> Iterator[Finding]:
    try:
        project.setup()
    except Failure as failure:
        yield Finding("settings", "error", failure.message)
        return
    from taskhub.cli import checkup

    yield from checkup.everything()


def _over_http() -> Iterator[Finding]:
    """Only what /health tells; the rest can be seen only on the server."""
    try:
        api = client.connect()
        try:
            health = api.get("health")
        except client.Refusal as refusal:
            if "database" not in refusal.error:
                raise
            health = refusal.error
    except Failure as failure:
        yield Finding("API", "error", failure.message)
        return
    yield Finding("API", "ok", f"taskhub {health['version']}")
    for part, fix in _FIXES.items():
        if health[part] != "unknown":
            yield Finding(part, "ok", "up") if health[part] == "up" else Finding(part, "error", "It is down.", fix)
    if workers := health["workers"]:
        if workers["consuming"]:
            yield Finding("workers", "ok", f"{workers['consuming']} with {output.count(workers['slots'], 'slot')}")
        else:
            yield Finding("workers", "error", "None is taking tasks.", "Start `taskhub worker`.")
        try:
            me = api.get("api/me")
            yield Finding("API key", "ok", f"{me['role']} {me['tenant'] or ''}")
        except Failure as failure:
            yield Finding("API key", "error", failure.message, "Check TASKHUB_API_KEY.")
