"""Makes the running task's report, and stores it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.utils.text import slugify

from taskhub.builtin.files import save_file
from taskhub.builtin.tables import WRITERS, Table
from taskhub.celery.context import current
from taskhub.errors import PermanentError, suggestion

Row = dict[str, Any] | list[Any]

MOST_COLUMNS = 1000
MOST_CELLS = 5_000_000  # rows with few of the columns each would make a small payload a huge file

_PROGRESS_ROWS = 5000


def of_rows(title: str, rows: Sequence[Row], columns: Sequence[str] | None) -> Table:
    """Objects give their values by name, lists by position."""
    names = list(dict.fromkeys(name for row in rows if isinstance(row, dict) for name in row))
    columns = columns or names
    longest = max((len(row) for row in rows if isinstance(row, list)), default=0)
    width = len(columns) or longest
    if width > MOST_COLUMNS or width * len(rows) > MOST_CELLS:
        raise PermanentError(
            f"The report has {len(rows):,} rows of {width:,} columns. "
            f"The limits are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells."
        )
    if longest > width:
        raise PermanentError(f"A row has {longest} values, and there are only {width} columns.")
    cells = ([*map(row.get, columns)] if isinstance(row, dict) else row + [None] * (width - len(row)) for row in rows)
    return Table(title, columns, cells)


def narrowed(table: Table, columns: Sequence[str]) -> Table:
    for name in columns:
        if name not in table.columns:
            raise PermanentError(f"There is no column {name[:80]!r}.{suggestion(name, table.columns)}")
    places = [table.columns.index(name) for name in columns]
    return Table(table.title, columns, ([row[place] for place in places] for row in table.rows))


def store(table: Table, format: str) -> dict[str, Any]:
    me, count = current(), 0

    def counted(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        nonlocal count
        for count, row in enumerate(rows, 1):
            if count % _PROGRESS_ROWS == 0:
                me.progress(count, message="rows written")
            yield row

    name = f"{slugify(table.title, allow_unicode=True)[:80] or 'report'}.{format}"
    with TemporaryDirectory(prefix="taskhub-report-") as folder:
        path = Path(folder, "report")
        WRITERS[format](table._replace(rows=counted(table.rows)), path)
        with path.open("rb") as file:
            return {"title": table.title, "format": format, "rows": count, "file": save_file(name, file)}
