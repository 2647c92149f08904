"""Submitting the lines of a file, a batch at a time."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from taskhub.cli import output
from taskhub.cli.client import Client, Refusal
from taskhub.cli.exits import Exit, Failure
from taskhub.cli.inputs import Line
from taskhub.portions import portions

_BATCH_LINES = 1000


def submit(api: Client, lines: Sequence[Line]) -> Iterator[list[dict[str, Any]]]:
    """Yields each batch's receipts. A failure says how far it got, and how to go on."""
    done, size, sending = 0, _BATCH_LINES, False
    try:
        while done < len(lines):
            batch = next(portions(lines[done : done + size], lambda line: len(line.submission)))
            try:
                sending = True
                answer = api.post("api/tasks/bulk", b'{"tasks":[%b]}' % b",".join(line.submission for line in batch))
            except Refusal as refusal:
                sending = refusal.status >= 500
                fields = refusal.error.get("fields") or {}
                too_much = refusal.status == 429 or "tasks" in fields or (refusal.status == 413 and not fields)
                if too_much and len(batch) > 1:
                    size = len(batch) // 2
                elif refusal.status == 429:
                    output.note(f"{refusal.message} Waiting.")
                    time.sleep(refusal.error["retryAfterSeconds"])
                    size = _BATCH_LINES
                else:
                    raise Failure(_by_line(fields, batch) or refusal.message, Exit(refusal.exit_code)) from refusal
                continue
            done, sending = done + len(batch), False
            yield [{"line": line.number, **receipt} for line, receipt in zip(batch, answer["tasks"], strict=True)]
    except (Failure, KeyboardInterrupt) as error:
        failure = error if isinstance(error, Failure) else Failure("Interrupted.", Exit.INTERRUPTED)
        unsure = sending and failure.exit_code in (Exit.UNAVAILABLE, Exit.INTERRUPTED)
        standing = _standing(lines, done, batch if unsure else ())
        raise Failure(f"{failure.message} {standing}", Exit(failure.exit_code)) from error


def _by_line(fields: dict[str, list[str]], batch: Sequence[Line]) -> str:
    """The API names a field as `tasks.3.payload.a`."""
    problems = []
    for field, found in fields.items():
        _, index, *name = f"{field}.".split(".", 2)
        if index.isdecimal():
            problems.append(f"Line {batch[int(index)].number}, {name[0].rstrip('.') or 'task'}: {' '.join(found)}")
    return " ".join(problems)


def _standing(lines: Sequence[Line], done: int, unsure: Sequence[Line]) -> str:
    if done == len(lines):
        return "Every line was submitted."
    if not (done or unsure):
        return "Nothing was submitted."
    number = lines[done].number
    submitted = f"The {output.count(done, 'task')} before line {number} went in. " if done else ""
    doubt = f"Lines {number} to {unsure[-1].number} may or may not have gone in. " if unsure else ""
    return f"{submitted}{doubt}Go on with --from-line {number}."
