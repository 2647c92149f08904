"""`submit --file`."""

import json

import pytest

from taskhub.cli import batches
from taskhub.cli.exits import Exit
from taskhub.models import Task


def values():
    return [json.loads(task.payload)["value"] for task in Task.objects.order_by("created_at", "id")]


def test_a_file_as_windows_saves_it_gives_the_same_tasks(sqlite, direct):
    text = '\ufeff"é\u2028"\r\n\r\n  {"value": 2}  \r\n\ufeff3'
    receipts = direct.lines("submit", "echo", "--file", "-", input=text.encode())
    assert [receipt["line"] for receipt in receipts] == [1, 3, 4]
    assert values() == ["é\u2028", 2, 3]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"type": "echo"}\n\n{"type": "echo",}', "Line 3 is not JSON"),
        (b'{"type": "echo", "payload": NaN}', "JSON has no NaN"),
        (b'{"type": "echo", "payload": 1e999}', "Line 1, payload"),
        (b"[" * 100_000, "nested too deep"),
        (b'{"value": 1}', "name their type"),
        ('{"type": "echo"}'.encode("utf-16"), "Save it as UTF-8"),
        (b'\n{"type": "echo"}\n{"type": "add", "payload": {"a": 1}}', "Line 3, payload.b: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_nothing_is_stored(sqlite, direct, content, problem):
    error = direct("submit", "--file", "-", input=content, code=Exit.REFUSED).stderr
    assert problem in error and "Nothing was submitted" in error
    assert not Task.objects.exists()


def test_a_late_refusal_says_where_to_go_on(sqlite, direct, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_LINES", 2)
    stopped = direct("submit", "echo", "-f", "-", input='1\n2\n\n3\n{"valu": 4}\n5', code=Exit.REFUSED)
    assert "Line 5, payload.valu" in stopped.stderr and "Go on with --from-line 4." in stopped.stderr
    assert len(stopped.stdout.split()) == 2
    direct("submit", "echo", "-f", "-", "--from-line", "4", input="1\n2\n\n3\n4\n5")
    assert values() == [1, 2, 3, 4, 5]


def test_with_a_key_a_file_can_be_sent_twice(sqlite, direct):
    first, second = (direct("submit", "echo", "-f", "-", "--idempotency-key", "k", input="7\n7") for _ in range(2))
    assert first.stdout == second.stdout and values() == [7, 7]
    assert second.stderr == "Submitted 0 tasks. 2 had been submitted before.\n"


def test_a_lines_own_fields_win_over_the_options(sqlite, direct):
    direct("submit", "-f", "-", "--priority", "2", input='{"type": "echo"}\n{"type": "echo", "priority": 9}')
    assert sorted(Task.objects.values_list("priority", flat=True)) == [2, 9]


def test_batches_shrink_to_what_the_service_takes(sqlite, direct, settings):
    settings.TASKHUB_MAX_BULK_TASKS = 3
    direct("submit", "echo", "-f", "-", input="\n".join("0123456789"))
    assert values() == list(range(10))
