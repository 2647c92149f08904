"""For commands that work on many things: reading every page, and asking before deleting."""

from collections.abc import Iterator
from typing import Any

import click

from taskhub.cli import output
from taskhub.cli.client import Client


def rows(api: Client, path: str, most: int | None = None, **query: Any) -> Iterator[Any]:
    cursor = None
    while most is None or most > 0:
        page = api.get(path, **query, limit=min(500, most or 500), cursor=cursor)
        yield from page["results"]
        cursor, most = page["next"], most and most - len(page["results"])
        if cursor is None:
            return
    output.note("There are more. Raise --limit to see them.")


def confirmed(api: Client, path: str, order: dict[str, Any], noun: str) -> dict[str, Any]:
    """Ask whether to delete what `order` matches now, and return an order that takes no more than that."""
    count = api.post(path, {**order, "dryRun": True})["count"]
    if not count:
        return {**order, "ids": []}
    click.confirm(f"Delete {output.count(count, noun)} for good?", abort=True, err=True)
    return {**order, "limit": count}
