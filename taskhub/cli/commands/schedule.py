from typing import Any

import click

from taskhub.cli import bulk, client, inputs, output

_timing = inputs.options(
    click.option("--cron", help='Five fields, such as "0 6 * * mon-fri".'),
    click.option("--every", metavar="SPAN", help="An interval, such as 90s or 5m."),
    click.option("--timezone", metavar="ZONE", help="The zone of --cron, such as Europe/Paris.  [default: UTC]"),
)
_fields = inputs.options(
    _timing,
    click.option("--priority", type=int),
    click.option("--queue"),
    click.option("--missed", metavar="once|skip|all", help="What to do about missed runs.  [default: once]"),
    click.option("--overlap", metavar="allow|skip", help="What to do while the last run lasts.  [default: allow]"),
)
_one = inputs.options(click.argument("name"), client.tenant_option, output.json_option)


def _path(name: str) -> str:
    return f"api/schedules/{client.segment(name)}"


def _when(schedule: dict[str, Any]) -> str:
    return f"{schedule['cron']} ({schedule['timezone']})" if schedule["cron"] else f"every {schedule['every']:,} s"


_COLUMNS: output.Columns = {
    **output.fields("name", "tenant"),
    "type": lambda schedule: schedule["task"]["type"],
    "when": _when,
    "next": lambda schedule: "paused" if schedule["paused"] else output.moment(next(iter(schedule["nextRuns"]), None)),
    "last": output.time_of("lastRunAt"),
    **output.fields("error"),
}


def _show(schedule: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return output.data(schedule)
    facts = {
        "name": schedule["name"] + (" (declared in code)" if schedule["declared"] else ""),
        "when": _when(schedule),
        "next": "paused" if schedule["paused"] else ", ".join(str(output.moment(run)) for run in schedule["nextRuns"]),
        "last": output.moment(schedule["lastRunAt"]),
        "last task": schedule["lastTaskId"],
    }
    output.facts(facts | {name: schedule[name] for name in ("tenant", "task", "missed", "overlap", "error")})


def _task(type: str | None, payload: str | None, options: dict[str, Any]) -> dict[str, Any]:
    task = {"type": type, "priority": options.pop("priority"), "queue": options.pop("queue")}
    return inputs.given({**task, "payload": None if payload is None else inputs.payload(payload)})


@click.group()
def command() -> None:
    """Run tasks by cron, or at intervals."""


@command.command()
@_one
@click.argument("type")
@click.argument("payload", required=False)
@_fields
def create(name: str, type: str, payload: str | None, tenant: str | None, as_json: bool, **options: Any) -> None:
    """Create a schedule that submits a task of TYPE, with PAYLOAD in JSON."""
    body = {"name": name, "task": _task(type, payload, options), **inputs.given(options)}
    _show(client.connect(tenant, with_types=True).post("api/schedules", body), as_json)


@command.command()
@_one
@click.option("--type")
@click.option("--payload", metavar="JSON")
@_fields
def change(name: str, type: str | None, payload: str | None, tenant: str | None, as_json: bool, **options: Any) -> None:
    """Change what is given, and leave the rest."""
    api, task, body = client.connect(tenant, with_types=True), _task(type, payload, options), inputs.given(options)
    if task:
        body["task"] = api.get(_path(name))["task"] | task
    _show(api.call("PATCH", _path(name), body), as_json)


@command.command("list")
@client.tenant_option
@output.json_option
def list_(tenant: str | None, as_json: bool) -> None:
    """List the schedules."""
    output.listing(bulk.rows(client.connect(tenant), "api/schedules"), as_json, _COLUMNS, "No schedules.")


@command.command()
@_one
def show(name: str, tenant: str | None, as_json: bool) -> None:
    """Show a schedule, with its next runs."""
    _show(client.connect(tenant, with_types=True).get(_path(name)), as_json)


@command.command()
@_one
def pause(name: str, tenant: str | None, as_json: bool) -> None:
    """Stop a schedule from firing."""
    _show(client.connect(tenant, with_types=True).post(f"{_path(name)}/pause"), as_json)


@command.command()
@_one
def resume(name: str, tenant: str | None, as_json: bool) -> None:
    """Let a schedule fire again, from its next time."""
    _show(client.connect(tenant, with_types=True).post(f"{_path(name)}/resume"), as_json)


@command.command()
@_one
def run(name: str, tenant: str | None, as_json: bool) -> None:
    """Submit a schedule's task now, and print its id."""
    task = client.connect(tenant, with_types=True).post(f"{_path(name)}/run")
    output.either(task, as_json, task["id"])


@command.command()
@click.argument("name")
@client.tenant_option
def delete(name: str, tenant: str | None) -> None:
    """Delete a schedule. Its tasks stay."""
    client.connect(tenant).call("DELETE", _path(name))
    output.note(f"Deleted the schedule {name!r}.")


@command.command()
@_timing
@click.option("--count", type=int, help="How many runs.  [default: 5]")
@click.option("--after", metavar="TIME", help="Start from this time, such as 2027-03-13T00:00Z.")
@output.json_option
def preview(as_json: bool, **timing: Any) -> None:
    """Print when --cron or --every would run, in UTC."""
    answer = client.connect().post("api/schedules/preview", inputs.given(timing))
    if as_json:
        return output.data(answer)
    for run in answer["nextRuns"]:
        output.line(str(output.moment(run)))
