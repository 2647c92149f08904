"""Writes a table as CSV, XLSX or HTML, a row at a time. In each, a cell's text can be nothing but text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from taskhub.errors import PermanentError

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_EXACT_IN_A_SHEET = 10**15

# What a spreadsheet would run, in ASCII and in full width. A signed number is harmless, and stays a number.
_FORMULA = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)([\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")

_PAGE = """<!doctype html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 14px system-ui, sans-serif; margin: 2em }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #ccc; padding: .3em .6em; text-align: left; white-space: pre-wrap }}
th {{ background: #f3f3f3 }}
</style></head><body>
<h1>{title}</h1>
<table>
"""


class Table(NamedTuple):
    title: str
    columns: Sequence[str]  # empty for a table with no header
    rows: Iterable[Sequence[Any]]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _csv(table: Table, path: Path) -> None:
    def cell(value: Any) -> str:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else _text(value)

    with path.open("w", encoding="utf-8", newline="") as file:
        rows = chain([table.columns] if table.columns else [], table.rows)
        csv.writer(file).writerows(map(cell, row) for row in rows)


def _html(table: Table, path: Path) -> None:
    def line(tag: str, row: Sequence[Any]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(_text(value))}</{tag}>' for value in row)}</tr>\n"

    with path.open("w", encoding="utf-8") as file:
        file.write(_PAGE.format(title=escape(table.title)))
        if table.columns:
            file.write(line("th", table.columns))
        file.writelines(line("td", row) for row in table.rows)
        file.write("</table></body></html>\n")


def _xlsx(table: Table, path: Path) -> None:
    from xlsxwriter import Workbook  # slow to import, and most processes never need it

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True, "remove_timezone": True}
    book = Workbook(path, {**options, "default_date_format": "yyyy-mm-dd hh:mm:ss"})
    book.set_properties({"title": "".join(filter(str.isprintable, table.title))})
    bold = book.add_format({"bold": True})

    def new_sheet() -> tuple[Any, int]:
        sheet = book.add_worksheet()
        if not table.columns:
            return sheet, 0
        sheet.set_column(0, len(table.columns) - 1, 20)
        sheet.set_row(0, None, bold)
        sheet.freeze_panes(1, 0)
        _write_row(sheet, 0, table.columns)
        return sheet, 1

    sheet, line = new_sheet()
    for row in table.rows:
        if line == SHEET_ROWS:
            sheet, line = new_sheet()
        _write_row(sheet, line, row)
        line += 1
    book.close()


def _write_row(sheet: Any, line: int, row: Sequence[Any]) -> None:
    for column, value in enumerate(row):
        if value is None:
            continue
        if isinstance(value, bool):
            sheet.write_boolean(line, column, value)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _EXACT_IN_A_SHEET):
            sheet.write_number(line, column, value)
        elif isinstance(value, datetime):
            sheet.write_datetime(line, column, value)
        elif sheet.write_string(line, column, _text(value)):  # it has cut the text short
            raise PermanentError(
                f"Row {line + 1}, column {column + 1} is longer than the {_CELL_CHARACTERS:,} characters "
                "that XLSX allows in a cell. Use CSV or HTML."
            )


WRITERS: dict[str, Callable[[Table, Path], None]] = {"csv": _csv, "xlsx": _xlsx, "html": _html}
