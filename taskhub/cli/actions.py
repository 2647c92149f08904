"""What the commands that act on tasks or on their flow have in common."""

from collections.abc import Sequence

import click

from taskhub.cli import client, inputs, output
from taskhub.cli.exits import Exit

# Options that choose tasks, passed on under the API's names.
filters = inputs.options(
    click.option("--status", metavar="STATUS,...", help="One status, or several."),
    click.option("--type", metavar="NAME"),
    click.option("--queue", metavar="NAME"),
    click.option("--idempotency-key", "idempotencyKey", metavar="KEY"),
    click.option("--since", "createdAfter", type=inputs.past, metavar="WHEN", help="A time, or how long ago: 2h."),
    click.option("--until", "createdBefore", type=inputs.past, metavar="WHEN"),
)


def on_each(api: client.Client, task_ids: Sequence[str], action: str, as_json: bool) -> None:
    """POST `action` for each task. One that is missing, or in the wrong state, does not hold up the others."""
    code = 0
    for task_id in task_ids:
        try:
            task = api.post(f"{client.task_path(task_id)}/{action}")
        except client.Refusal as refusal:
            if refusal.exit_code not in (Exit.NOT_FOUND, Exit.CONFLICT):
                raise
            output.note(f"Error: {task_id}: {refusal.message}")
            code = code or refusal.exit_code
        else:
            stopping = task["status"] == "running" and task["cancelRequested"]
            status = "running, and asked to stop" if stopping else task["status"]
            output.either(task, as_json, f"{task['id']}  {status}")
    if code:
        raise click.exceptions.Exit(code)


_PATHS = {"queue": "api/queues", "type": "api/task-types", "tenant": "api/tenants"}


def flow_command(action: str, help: str) -> click.Command:
    """`pause` or `resume`."""

    @click.command(help=help)
    @click.option("--queue", metavar="NAME")
    @click.option("--type", metavar="NAME")
    @click.option("--tenant", metavar="NAME")
    @output.json_option
    def command(as_json: bool, **names: str | None) -> None:
        given = inputs.given(names)
        if len(given) != 1:
            raise click.UsageError("Give one of --queue, --type and --tenant.")
        kind, name = given.popitem()
        answer = client.connect(with_types=kind == "type").post(f"{_PATHS[kind]}/{client.segment(name)}/{action}")
        state = "paused" if answer["paused"] else "not paused"
        output.either(answer, as_json, f"The {kind} {answer['name']} is {state}.")

    return command
