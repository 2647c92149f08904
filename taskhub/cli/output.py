"""Printing. Whatever a user wrote stays text: no control character reaches the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")

Columns = Mapping[str, Callable[[Any], Any]]  # each heading, and how to get its cell

_CELL_WIDTH = 100
# Control characters, line breaks, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: Any) -> str:
    """A value on one line, with escapes in place of what would steer a terminal."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def line(text: Any) -> None:
    click.echo(plain(text))


def note(text: str) -> None:
    """A remark for the person, kept out of what a script captures."""
    click.echo(plain(text), err=True)


def data(value: Any) -> None:
    """One JSON value on one line."""
    click.echo(json.dumps(value))


def either(value: Any, as_json: bool, text: str) -> None:
    """The API's answer for a script, or a line about it for a person."""
    data(value) if as_json else line(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], empty: str = "None.") -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells:
        note(empty)
        return
    cells.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def fields(*names: str) -> Columns:
    """Columns that show these fields as they are."""
    return {name: itemgetter(name) for name in names}


def time_of(name: str) -> Callable[[Any], str | None]:
    return lambda each: moment(each[name])


def listing(items: Iterable[Any], as_json: bool, columns: Columns, empty: str = "None.") -> None:
    if as_json:
        data({"results": list(items)})
    else:
        table(list(columns), ([cell(each) for cell in columns.values()] for each in items), empty)


def item(value: Any, as_json: bool, columns: Columns) -> None:
    data(value) if as_json else listing([value], False, columns)


def _cell(value: Any) -> str:
    text = "-" if value is None or value == "" else plain(value)
    return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 3]}..."


def facts(values: Mapping[str, Any]) -> None:
    """Named values, one on each line. Those that are None are left out."""
    width = max(map(len, values))
    for name, value in values.items():
        if value is not None:
            click.echo(f"{click.style(name.ljust(width), bold=True)}  {plain(value)}")


def error(failure: Mapping[str, str] | None) -> str | None:
    """A task's error, as the API gives it."""
    return f"{failure['type']}: {failure['message']}" if failure else None


def progress(label: str, total: int) -> Any:
    """A bar on standard error, if that is a terminal."""
    hidden = not sys.stderr.isatty()
    return click.progressbar(length=total, label=label, show_pos=True, file=sys.stderr, hidden=hidden)


def above_bar(lines: Sequence[str]) -> None:
    if sys.stderr.isatty():
        click.echo("\r\033[K", nl=False, err=True)
    click.echo("\n".join(lines))


def moment(iso: str | None) -> str | None:
    """A time from the API, which is in UTC, to the second."""
    return iso and f"{iso[:19]}Z"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
