"""A child keeps its file on the board from one message to the next, and nothing of the first may carry over."""

import subprocess
import sys

from taskhub.celery import board
from taskhub.store.records import Claim, Report


def claim(number):
    return Claim(id=number, token=10 * number, attempt=1, worker_id=1, worker="w", reruns=0)


def test_the_next_message_gets_neither_the_tasks_nor_the_log_nor_a_late_cancellation_of_the_last(tmp_path):
    slot = board.Slot(str(tmp_path), ["first", "second", "third"], claim(1))
    slot.add_log(0, "A line.")
    (before,) = board.entries(tmp_path)
    slot.close(settled=True)
    assert board.entries(tmp_path) == []
    before.note("cancel").touch()

    slot = board.Slot(str(tmp_path), ["next"], claim(2))
    (after,) = board.entries(tmp_path)
    assert (after.path, after.alive, after.token, after.task_ids) == (before.path, True, 20, ["next"])
    assert (after.report(), slot.cancelled("next")) == (Report(), False)
    slot.close(settled=False)
    assert [entry.alive for entry in board.entries(tmp_path)] == [False]


def test_a_child_that_ends_between_messages_has_lost_nothing_and_leaves_no_file(tmp_path):
    child = (
        "import sys, django; django.setup()\n"
        "from taskhub.celery import board; from taskhub.store.records import Claim\n"
        "board.Slot(sys.argv[1], ['task'], Claim(1, 1, 1, 1, 'w', 0)).close(settled=True)"
    )
    subprocess.run([sys.executable, "-c", child, str(tmp_path)], check=True)
    assert len(list(tmp_path.glob("*.slot"))) == 1
    assert (board.entries(tmp_path), list(tmp_path.glob("*.slot"))) == ([], [])
