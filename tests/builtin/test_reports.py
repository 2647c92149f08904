import csv
import tracemalloc
from html.parser import HTMLParser

import openpyxl
import pytest

from taskhub import clock
from taskhub.builtin import activity, tables
from taskhub.store import transitions
from taskhub.store.records import NewTask

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@A1", "\t=1", " =1", "\uff1d1", "{=A1}", "<b>&amp;</b>", "<r><t>x</t></r>"]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def read_xlsx(path):
    with path.open("rb") as file:
        return openpyxl.load_workbook(file)


def test_rows_of_objects_and_lists_become_columns(service):
    rows = [{"name": 'Zoë, "Z"\n2', "n": -5}, {"tags": ["é"], "n": 1.5, "ok": True}, ["-7"]]
    task = service.run("report", {"title": "../Q1: Café", "rows": rows})
    assert read_csv(service.file(task)) == [
        ["name", "n", "tags", "ok"],
        ['Zoë, "Z"\n2', "-5", "", ""],
        ["", "1.5", '["é"]', "true"],
        ["-7", "", "", ""],
    ]
    assert (task.result["rows"], task.result["file"]["name"]) == (3, "q1-café.csv")


def test_csv_holds_no_formula(service):
    task = service.run("report", {"columns": ["=head"], "rows": [[text] for text in RISKY]})
    expected = [f"'{text}" for text in ["=head", *RISKY[:7]]] + RISKY[7:]
    assert [cell for [cell] in read_csv(service.file(task))] == expected


def test_xlsx_opens_in_another_reader_with_its_text_as_text(service):
    rows = [[text, 1.5, True, 10**20, None] for text in [*RISKY, "http://example.com", "007", "日本 🎉"]]
    payload = {"title": "<a>\0", "format": "XLSX", "columns": ["=a", "b", "c", "d", "e"], "rows": rows}
    sheet = read_xlsx(service.file(service.run("report", payload))).active
    assert list(sheet.values) == [("=a", "b", "c", "d", "e"), *((row[0], 1.5, True, str(10**20), None) for row in rows)]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}


def test_html_holds_no_markup_of_the_users(service):
    markup, tags, texts = "</title></td><script>alert(1)</script>", set(), []
    task = service.run("report", {"title": markup, "format": "html", "rows": [{markup: markup}]})
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(service.file(task).read_text())
    assert tags == {"html", "head", "meta", "title", "style", "body", "h1", "table", "tr", "th", "td"}
    assert texts.count(markup) == 4


@pytest.mark.parametrize(
    ("payload", "problem"),
    [
        ({"rows": [["x" * 32_768]], "format": "xlsx"}, "32,767 characters"),
        ({"rows": [[1, 2]], "columns": ["a"]}, "only 1 columns"),
        ({"rows": [{str(n): 1} for n in range(1001)]}, "1,000 columns"),
        ({"rows": [], "since": "2030-01-01T00:00:00Z"}, "cannot go with `rows`"),
        ({"columns": ["state"]}, "Did you mean 'status'?"),
    ],
)
def test_what_cannot_be_written_whole_fails_at_once(service, payload, problem):
    task = service.run("report", payload)
    assert (task.status, task.attempts) == ("dead", 1)
    assert problem in task.error["message"]


def test_with_no_rows_it_lists_the_tenants_own_tasks(service):
    failed = service.run("fail", {"message": "=Boom"}, tenant="acme", maxRetries=0)
    service.run("echo", tenant="other")
    task = service.run("report", {"format": "xlsx"}, tenant="acme")
    header, first, second = read_xlsx(service.file(task)).active.values
    row = dict(zip(header, first, strict=True))
    assert (row["id"], row["status"], row["error"], second[0]) == (failed.id, "dead", "ValueError: =Boom", task.id)
    assert abs(row["createdAt"] - failed.created_at.replace(tzinfo=None)).total_seconds() < 0.01

    until = task.created_at.isoformat()
    task = service.run("report", {"columns": ["status", "id"], "until": until}, tenant="acme")
    assert read_csv(service.file(task)) == [["status", "id"], ["dead", failed.id]]


def insert(count):
    batch = [NewTask("echo", "{}", "default") for _ in range(count)]
    transitions.submit(batch)
    return [task.id for task in batch]


def test_paging_neither_skips_nor_repeats_among_tasks_of_one_time(database, monkeypatch):
    monkeypatch.setattr(activity, "PAGE", 3)
    early, middle = insert(2), clock.utcnow()
    late = [task_id for count in (8, 1, 3, 1, 1, 6) for task_id in insert(count)]
    assert [row[0] for row in activity.rows("default", None, None)] == early + late
    assert [row[0] for row in activity.rows("default", middle, None)] == late


@pytest.mark.parametrize("format", tables.WRITERS)
def test_memory_does_not_grow_with_the_rows(sqlite, monkeypatch, tmp_path, format):
    monkeypatch.setattr(activity, "PAGE", 50)

    def peak():
        tracemalloc.start()
        try:
            table = tables.Table("", activity.COLUMNS, activity.rows("default", None, None))
            tables.WRITERS[format](table, tmp_path / "report")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    insert(200)
    few = min(peak(), peak())  # the first also imports
    insert(2000)
    assert peak() - few < 2000 * 100  # a row that was kept would take over 400 bytes


def test_a_full_sheet_continues_on_another(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "SHEET_ROWS", 3)
    tables.WRITERS["xlsx"](tables.Table("", ["n"], [[1], [2], [3]]), tmp_path / "report")
    assert [[n for (n,) in sheet.values] for sheet in read_xlsx(tmp_path / "report")] == [["n", 1, 2], ["n", 3]]
