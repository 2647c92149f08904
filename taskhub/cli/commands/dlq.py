import time
from operator import itemgetter
from typing import Any
from urllib.parse import urlencode

import click

from taskhub.cli import bulk, client, inputs, output
from taskhub.cli.exits import Failure

_POLL_SECONDS = 1

_ERROR: output.Columns = {"error": lambda dead: output.error(dead["error"])}
_GROUPS: output.Columns = {
    **output.fields("group", "count", "type", "cause"),
    "first": output.time_of("firstSeen"),
    "last": output.time_of("lastSeen"),
    **_ERROR,
}
_LETTERS: output.Columns = {
    **output.fields("id", "tenant", "type", "group"),
    "died": output.time_of("diedAt"),
    **_ERROR,
}
_JOBS: output.Columns = {
    **output.fields("id", "action", "status"),
    "done": lambda job: f"{job['done']:,}/{job['total']:,}",
    "rate": itemgetter("rate"),
    "by": itemgetter("actor"),
    "filters": itemgetter("filters"),
}
_POLICIES: output.Columns = {
    "for": itemgetter("kind"),
    **output.fields("name", "action"),
    "after": lambda rule: None if rule["after"] is None else f"{rule['after']:,.10g} s",
    "rounds": lambda rule: rule["rounds"] if rule["action"] == "replay" else None,
    "from": lambda rule: "code" if rule["declared"] else "operator",
}

_filters = inputs.options(
    click.option("--group", help="Only this group, from `taskhub dlq groups`."),
    click.option("--type", help="Only this task type."),
    click.option("--queue", help="Only this queue."),
    click.option("--cause", help="exception, timeout or crash."),
    click.option("--since", type=inputs.past, metavar="WHEN", help="Died since this time, or this long ago: 2h."),
    click.option("--until", type=inputs.past, metavar="WHEN", help="Died before this time, or this long ago."),
    client.tenant_option,
)
_order = inputs.options(
    click.argument("ids", nargs=-1),
    _filters,
    click.option("--limit", type=int, help="Take at most this many, those that died first."),
    click.option("--rate", help="A pace, such as 100/s."),
    click.option("--dry-run", "dryRun", is_flag=True, help="Only count them."),
    click.option("--wait", is_flag=True, help="Show progress until it ends."),
    output.json_option,
)


@click.group()
def command() -> None:
    """Look into, replay and purge dead tasks."""


@command.command()
@_filters
@click.option("--limit", default=100, show_default=True)
@click.option("--tracebacks", is_flag=True, help="Also print each group's latest traceback.")
@output.json_option
def groups(tenant: str | None, tracebacks: bool, as_json: bool, **query: Any) -> None:
    """Group dead tasks by type and error, the largest group first."""
    answer = client.connect(tenant).get("api/dlq/groups", **query)
    if as_json:
        return output.data(answer)
    output.listing(answer["results"], False, _GROUPS, "No dead tasks.")
    for group in answer["results"] if tracebacks else ():
        for line in ("", f"{group['group']}, in task {group['taskId']}:", *group["traceback"].splitlines()):
            output.line(line)
    if answer["more"]:
        output.note("There are more groups. Narrow them with a filter.")


@command.command("list")
@_filters
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@output.json_option
def list_(tenant: str | None, limit: int, as_json: bool, **query: Any) -> None:
    """List dead tasks, the latest death first."""
    output.listing(bulk.rows(client.connect(tenant), "api/dlq", limit, **query), as_json, _LETTERS, "No dead tasks.")


@command.command()
@_filters
def export(tenant: str | None, **query: Any) -> None:
    """Print dead tasks as JSON Lines, with payloads and tracebacks."""
    for record in bulk.rows(client.connect(tenant), "api/dlq", full="true", **query):
        output.data(record)


@command.command()
@_order
def replay(tenant: str | None, wait: bool, as_json: bool, **order: Any) -> None:
    """Run dead tasks again: those with these IDS, or all that match."""
    _carry_out(client.connect(tenant), "replay", inputs.given(order), wait, as_json)


@command.command()
@_order
@click.option("--yes", is_flag=True, help="Do not ask first.")
def purge(tenant: str | None, wait: bool, as_json: bool, yes: bool, **options: Any) -> None:
    """Delete dead tasks with their history: those with these IDS, or all that match."""
    api, order = client.connect(tenant), inputs.given(options)
    if not (yes or order["dryRun"]):
        order = bulk.confirmed(api, "api/dlq/purge", order, "dead task")
    _carry_out(api, "purge", order, wait, as_json)


def _carry_out(api: client.Client, action: str, order: dict[str, Any], wait: bool, as_json: bool) -> None:
    answer = api.post(f"api/dlq/{action}", order)
    job = answer["job"]
    if wait and job and job["status"] == "running":
        output.note(f"Following {job['id']}. It goes on after Ctrl+C; `taskhub dlq cancel` stops it.")
        with output.progress(action.capitalize(), job["total"]) as bar:
            while job["status"] == "running":
                time.sleep(_POLL_SECONDS)
                job = answer["job"] = api.get(f"api/dlq/jobs/{job['id']}")
                bar.update(job["done"] - bar.pos)
    tasks = output.count(answer["count"], "dead task")
    if as_json:
        output.data(answer)
    elif job is None:
        output.line(f"Would {action} {tasks}.")
    elif job["status"] == "running":
        output.line(f"The dispatcher will {action} {tasks}, as job {job['id']}. See `taskhub dlq jobs`.")
    else:
        output.line(f"{action.capitalize().removesuffix('e')}ed {job['done']:,} of {tasks}.")
    if job and job["status"] == "cancelled":
        raise Failure(f"The {action} was cancelled by {job['cancelledBy']}.")


@command.command()
@click.argument("task_id")
@click.argument("payload")
@client.tenant_option
@output.json_option
def edit(task_id: str, payload: str, tenant: str | None, as_json: bool) -> None:
    """Replay one dead task with another PAYLOAD: JSON, or - for standard input."""
    api = client.connect(tenant, with_types=True)
    task = api.post(f"api/dlq/{client.segment(task_id)}/replay", {"payload": inputs.payload(payload)})
    output.either(task, as_json, f"Replayed {task['id']} with {output.plain(task['payload'])}.")


@command.command()
@client.tenant_option
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@output.json_option
def jobs(tenant: str | None, limit: int, as_json: bool) -> None:
    """List replays and purges, with their progress."""
    output.listing(bulk.rows(client.connect(tenant), "api/dlq/jobs", limit), as_json, _JOBS, "No replays or purges.")


@command.command()
@click.argument("job_id")
@client.tenant_option
def cancel(job_id: str, tenant: str | None) -> None:
    """Stop a replay or purge. The rest of its tasks stay dead."""
    job = client.connect(tenant).post(f"api/dlq/jobs/{client.segment(job_id)}/cancel")
    output.line(f"Cancelled the {job['action']} after {job['done']:,} of {output.count(job['total'], 'task')}.")


@command.command()
@click.argument(
    "action", required=False, type=click.Choice(["keep", "expire", "replay", "unset"], case_sensitive=False)
)
@click.option("--type", help="The task type that it is for.")
@click.option("--queue", help="The queue that it is for.")
@click.option("--after", metavar="SPAN", help="How long after a death, such as 10m or 7d.")
@click.option("--rounds", type=int, help="How often to replay one task.  [default: 3]")
@output.json_option
def policy(action: str | None, as_json: bool, **options: Any) -> None:
    """Set what happens to the dead tasks of a type or a queue. Without an action, list the policies."""
    api, rule = client.connect(with_types=True), inputs.given(options)
    if action == "unset":
        api.call("DELETE", f"api/dlq/policies?{urlencode(rule, errors='replace')}")
    elif action:
        api.post("api/dlq/policies", {**rule, "action": action})
    elif rule:
        raise click.UsageError("Name an action: keep, expire, replay or unset.")
    answer = api.get("api/dlq/policies")
    if as_json:
        return output.data(answer)
    output.listing(answer["results"], False, _POLICIES, "No policies: dead tasks are kept.")
