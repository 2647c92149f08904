import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import IO, Any

import click

from taskhub.cli import batches, client, inputs, output, results
from taskhub.cli.exits import Exit, Failure


@click.command()
@click.argument("type", required=False)
@click.argument("payload", required=False)
@click.option("-f", "--file", type=click.File("rb"), help="JSON Lines: payloads of TYPE, or else whole tasks.")
@click.option("--from-line", type=click.IntRange(1), help="Skip the file's lines before this one.")
@click.option("--priority", type=int, help="From 0 to 10; higher runs first.")
@click.option("--queue", metavar="NAME")
@click.option("--max-retries", "maxRetries", type=int)
@click.option("--timeout", type=inputs.span, metavar="SPAN", help="The time limit of each attempt.")
@click.option("--delay", type=inputs.span, metavar="SPAN", help="Seconds, or a span such as 5m.")
@click.option("--run-at", "runAt", metavar="TIME", help="Such as 2030-01-31T09:00Z.")
@click.option("--expires-at", "expiresAt", metavar="TIME", help="Do not start it after this time.")
@click.option("--idempotency-key", "idempotencyKey", metavar="KEY", help="With a file, line N gets KEY:N.")
@click.option("--callback-url", "callbackUrl", metavar="URL")
@results.options
@client.tenant_option
@output.json_option
def command(
    payload: str | None,
    file: IO[bytes] | None,
    from_line: int | None,
    wait: bool,
    wait_timeout: float | None,
    tenant: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    """Submit a task, or a file of them.

    PAYLOAD is a JSON object of the function's arguments, or a value for its first one; `-` reads it from standard
    input. It prints the task's id, or with --wait its result.

    \b
      taskhub submit add '{"a": 1, "b": 2}' --wait
      taskhub submit add --file payloads.jsonl
    """
    given = inputs.given(fields)
    if file is None and ("type" not in given or from_line):
        raise click.UsageError("Name a TYPE, or give --file. --from-line goes with --file.")
    if file is not None and payload is not None:
        raise click.UsageError("Give either PAYLOAD or --file.")
    if payload is not None:
        given["payload"] = inputs.payload(payload)
    lines = inputs.lines(file, given, from_line or 1) if file else None
    api = client.connect(tenant, with_types=True)
    waiter = results.Waiter(api, wait_timeout) if wait or wait_timeout is not None else None
    if lines is None:
        _one(api, given, waiter, as_json)
    else:
        _many(api, lines, waiter, as_json)


def _one(api: client.Client, submission: dict[str, Any], waiter: results.Waiter | None, as_json: bool) -> None:
    task = api.post("api/tasks", submission)
    if task["deduplicated"]:
        output.note("That idempotency key was used before, so this is the earlier task.")
    if waiter is None:
        output.either(task, as_json, task["id"])
        return
    output.note(f"Waiting for {task['id']}.")
    end = waiter.one(task["id"])
    if as_json:
        output.data(end)
    elif end["status"] == "succeeded":
        output.line(end["result"])
    if code := results.exit_code({end["status"]}):
        state = f"still {end['status']}" if code == Exit.UNFINISHED else end["status"]
        raise Failure(f"The task is {state}. {output.error(end['error']) or ''}", code)


def _many(api: client.Client, lines: Sequence[inputs.Line], waiter: results.Waiter | None, as_json: bool) -> None:
    receipts = _stream("Submitting", len(lines), batches.submit(api, lines), None if waiter else as_json)
    repeats = sum(receipt["deduplicated"] for receipt in receipts)
    earlier = f" {repeats:,} had been submitted before." if repeats else ""
    output.note(f"Submitted {output.count(len(receipts) - repeats, 'task')}.{earlier}")
    if waiter and receipts:
        numbers = iter(line.number for line in lines)
        ends = waiter.many([receipt["id"] for receipt in receipts])
        numbered = ([{"line": next(numbers), **end} for end in batch] for batch in ends)
        statuses = Counter(end["status"] for end in _stream("Waiting", len(receipts), numbered, as_json))
        output.note(", ".join(f"{count:,} {status}" for status, count in statuses.most_common()) + ".")
        raise click.exceptions.Exit(results.exit_code(set(statuses)))


def _stream(label: str, total: int, groups: Iterable[list[dict[str, Any]]], as_json: bool | None) -> list[Any]:
    """Print batches as they come, above a progress bar; with `as_json` None, only the bar. Results are not kept."""
    kept: list[Any] = []
    with output.progress(label, total) as bar:
        for batch in groups:
            kept += ({**item, "result": None} for item in batch)
            if as_json is not None:
                output.above_bar([json.dumps(item) if as_json else _row(item) for item in batch])
            bar.update(len(batch))
    return kept


def _row(item: dict[str, Any]) -> str:
    if "status" not in item:
        return output.plain(item["id"])
    outcome = output.error(item["error"]) or item["result"]
    return "\t".join(map(output.plain, (item["id"], item["status"], outcome)))
