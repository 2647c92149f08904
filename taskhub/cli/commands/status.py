from typing import Any

import click

from taskhub.cli import client, output, results


@click.command()
@click.argument("id")
@click.option("--logs", is_flag=True, help="Add each attempt's log and traceback.")
@results.options
@client.tenant_option
@output.json_option
def command(id: str, logs: bool, wait: bool, wait_timeout: float | None, tenant: str | None, as_json: bool) -> None:
    """Show a task and its history. With --wait, the exit code tells how it ended."""
    api, path = client.connect(tenant), client.task_path(id)
    if wait := wait or wait_timeout is not None:
        results.Waiter(api, wait_timeout).one(id)
    task = {**api.get(path), "events": api.get(f"{path}/events")["results"]}
    if logs:
        task["logs"] = api.get(f"{path}/attempts")["results"]
    if as_json:
        output.data(task)
    else:
        _show(task)
    if wait:
        raise click.exceptions.Exit(results.exit_code({task["status"]}))


def _show(task: dict[str, Any]) -> None:
    output.facts(
        {
            **{name: task[name] for name in ("id", "type", "status")},
            "waiting on": (task["waitingOn"] or {}).get("message"),
            **{
                name: task[name]
                for name in ("tenant", "queue", "priority", "attempts", "progress", "payload", "result")
            },
            "error": output.error(task["error"]),
        }
    )
    click.echo()
    output.table(
        ("at", "event", "attempt", "by", "detail"),
        [
            (output.moment(e["at"]), e["event"], e["attempt"], e["actor"] or e["worker"], _detail(e["detail"]))
            for e in task["events"]
        ],
    )
    for attempt in task.get("logs", ()):
        click.secho(f"\nAttempt {attempt['number']}: {attempt['outcome']}", bold=True)
        for line in (attempt["log"] + attempt["traceback"]).splitlines():
            output.line(f"  {line.expandtabs()}")


def _detail(detail: dict[str, Any] | None) -> Any:
    return output.error(detail) if detail and "cause" in detail else detail
