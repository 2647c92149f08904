"""The commands that the how-to pages do not run, on the database."""

import json

from click.testing import CliRunner

from taskhub import publish
from taskhub.cli import main
from taskhub.models import Outbox
from taskhub.store import outbox
from tests.queues.support import bury, statuses


def taskhub(*arguments, code=0, input=None):
    result = CliRunner().invoke(main, arguments, input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def test_a_purge_asks_first(sqlite):
    dead = bury(3)
    taskhub("dlq", "purge", input="n\n", code=1)
    taskhub("dlq", "purge", "--type", "", "--yes", code=2)
    assert statuses(dead) == ["dead"] * 3
    assert "Purged 2 of 2" in taskhub("dlq", "purge", *dead[:2], input="y\n")
    assert statuses(dead) == [None, None, "dead"]


def test_a_dead_task_is_exported_and_edited_and_a_job_cancelled(sqlite):
    dead = bury(120, "\x1b[2J wiped")
    assert [json.loads(line)["id"] for line in taskhub("dlq", "export").splitlines()] == dead[::-1]
    assert "\x1b[2J" not in taskhub("dlq", "groups", "--tracebacks")
    assert '{"value": "new"}' in taskhub("dlq", "edit", dead[0], "-", input='\ufeff{"value": "new"}\r\n')
    job = json.loads(taskhub("dlq", "replay", "--json"))["job"]
    assert "after 0 of 119 tasks" in taskhub("dlq", "cancel", job["id"])
    taskhub("dlq", "cancel", "unknown", code=3)


def test_a_change_to_a_schedule_keeps_the_rest(sqlite):
    taskhub("schedule", "create", "s", "add", '{"a": 1, "b": 2}', "--cron", "0 6 * * *", "--timezone", "asia/tokyo")
    taskhub("schedule", "change", "s", "--priority", "0", "--cron", "0 7 * * *")
    shown = json.loads(taskhub("schedule", "show", "s", "--json"))
    assert shown["task"] == {"type": "add", "payload": {"a": 1, "b": 2}, "priority": 0}
    assert (shown["cron"], shown["timezone"]) == ("0 7 * * *", "Asia/Tokyo")


def test_messages_are_wired_shown_and_retried(sqlite):
    taskhub("message", "unsubscribe", taskhub("message", "subscribe", "echo", "in", "a", "b").strip())
    assert "draining" in taskhub("message", "subscriptions")
    taskhub("message", "grant", "default", "a+b")
    assert "a+b" in taskhub("message", "grants")
    taskhub("message", "revoke", "default", "a+b")
    taskhub("message", "revoke", "default", "a+b", code=3)

    publish("out", "some text")
    outbox.give_up(list(Outbox.objects.all()), "unroutable", "Nobody is bound.")
    [kept] = json.loads(taskhub("message", "kept", "--json"))["results"]
    assert "some text" in taskhub("message", "show", str(kept["id"]))
    assert taskhub("message", "retry", str(kept["id"])) == "Sent on 1 message.\n"
    taskhub("message", "publish", "out", "more", "--header", "color=a=b", "--by-header", "color")
    assert [row.routing_key for row in Outbox.objects.order_by("id")] == ["", "a=b"]
