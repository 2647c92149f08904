"""The commands on tasks, each on the database and over HTTP, beside a running system."""

import json

import pytest

from taskhub.cli.exits import Exit
from taskhub.models import Task
from tests.servers import free_port

pytestmark = pytest.mark.parametrize("running_system", ["embedded"], indirect=True)


@pytest.fixture(scope="module")
def url(running_system):
    return running_system.api(WEB_CONCURRENCY="1").url


@pytest.fixture(params=["direct", "http"])
def cli(request, system, direct, url):
    return direct if request.param == "direct" else direct.over_http(url, "--operator")


def submit(cli, *arguments):
    return cli("submit", *arguments).stdout.strip()


def test_submit_prints_the_id_and_with_wait_the_result(cli, system):
    task = system.wait(submit(cli, "ECHO", '{"value": [1]}', "--priority", "9", "--max-retries", "1"))
    assert (task.type, task.priority, task.max_retries, task.result) == ("echo", 9, 1, "[1]")
    assert task.actor.startswith("key:" if cli.env else "cli:")
    assert cli("submit", "reverse", "hé\xa0llo", "--wait").stdout == "oll\xa0éh\n"
    assert cli.json("submit", "word_count", "-", "--wait", input="a b\r\nc\r\n")["result"]["characters"] == 5


def test_the_exit_code_tells_how_a_task_ended(cli):
    dead = cli("submit", "fail", '{"permanent": true}', "--wait", code=Exit.FAILED)
    assert (dead.stdout, dead.stderr.splitlines()[-1]) == ("", "Error: The task is dead. PermanentError: It failed.")
    late = cli.json("submit", "echo", "--delay", "3600", "--wait-timeout", "0.1", code=Exit.UNFINISHED)
    assert late["status"] == "scheduled"
    assert "It is due at" in cli("status", late["id"], "--wait-timeout", "0", code=Exit.UNFINISHED).stderr
    cli("cancel", late["id"])
    assert cli.json("status", late["id"], "--wait", code=Exit.FAILED)["status"] == "cancelled"


def test_refusals_have_their_own_exit_codes(cli):
    assert "Did you mean 'add'" in cli("submit", "ad", code=Exit.REFUSED).stderr
    assert "payload.b" in cli("submit", "add", '{"a": 1}', code=Exit.REFUSED).stderr
    assert "not JSON" in cli("submit", "echo", "{value: 1}", code=Exit.REFUSED).stderr
    cli("submit", "echo", "-", input="", code=Exit.REFUSED)
    cli("status", "no-such-task", code=Exit.NOT_FOUND)
    cli("status", "", code=Exit.REFUSED)
    cli("list", "--tenant", "", code=Exit.REFUSED)
    key = ("--idempotency-key", f"once {bool(cli.env)}")
    assert submit(cli, "echo", "1", *key) == submit(cli, "echo", "1", *key)
    cli("submit", "echo", "2", *key, code=Exit.CONFLICT)


def test_what_users_wrote_cannot_steer_the_terminal(cli, system):
    nasty = "\x1b]0;title\x07\x9b2J\r\u202e[bold]"
    task_id = system.wait(submit(cli, "fail", json.dumps({"message": nasty, "permanent": True}))).id
    shown = [
        cli("status", task_id, "--logs").output,
        cli("list", "--status", "dead").output,
        cli("submit", "echo", json.dumps(nasty), "--wait").output,
        cli("submit", "echo", "--file", "-", "--wait", input=json.dumps(nasty)).output,
    ]
    for text in shown:
        assert r"\x1b]0;title\x07\x9b2J" in text and "[bold]" in text
        assert text.replace("\n", "").replace("\t", "").isprintable()
    assert cli.json("status", task_id)["error"]["message"] == nasty


def test_cancel_and_replay_go_on_past_a_bad_id(cli, system):
    first, second = (submit(cli, "echo", "--delay", "3600") for _ in range(2))
    cancelled = cli("cancel", first, "missing", second, code=Exit.NOT_FOUND)
    assert cancelled.stdout.split() == [first, "cancelled", second, "cancelled"]
    cli("replay", first)
    assert system.wait(first).status == "succeeded"
    events = [event["event"] for event in cli.json("status", first)["events"]]
    assert events == ["submitted", "cancelled", "replayed", "started", "succeeded"]
    cli("replay", first, code=Exit.CONFLICT)


def test_list_pages_and_cancel_filters(cli):
    queue = ("--queue", f"unserved-{len(cli.env)}")
    ids = cli("submit", "echo", "--file", "-", *queue, input="1\n" * 510).stdout.split()
    assert len(cli("list", *queue).stdout.splitlines()) == 21
    assert sorted(task["id"] for task in cli.results("list", *queue, "--all")) == sorted(ids)
    assert len(cli.results("list", *queue, "--limit", "505", "--since", "1h")) == 505
    cli("cancel", code=Exit.REFUSED)
    assert cli("cancel", *queue, "--dry-run").stdout == "Would cancel 510 tasks.\n"
    assert cli.json("cancel", *queue)["count"] == 510
    assert cli.results("list", *queue, "--status", "queued") == []


def test_a_paused_type_waits_and_says_why(cli, system):
    cli("pause", "--type", "fibonacci", "--tenant", "default", code=Exit.REFUSED)
    assert cli("pause", "--type", "Fibonacci").stdout == "The type fibonacci is paused.\n"
    task_id = submit(cli, "fibonacci", "10")
    assert cli.json("status", task_id)["waitingOn"]["reason"] == "paused"
    for task in (("10",), ("--file", "-")):
        late = cli("submit", "fibonacci", *task, "--wait-timeout", "0.5", input="10", code=Exit.UNFINISHED)
        assert late.stderr.count("The type 'fibonacci' is paused.") == 1
    cli("resume", "--type", "fibonacci")
    assert cli.json("status", task_id, "--wait")["result"] == 55
    for kind in ("--queue", "--tenant"):
        assert [cli.json(verb, kind, "default")["paused"] for verb in ("pause", "resume")] == [True, False]
    cli("pause", "--queue", "defualt", code=Exit.NOT_FOUND)


def test_stats_count_one_tenant_and_show_the_worker(cli, system):
    tenant = cli.json("tenant", "create", f"counted{len(cli.env)}")["name"]
    cli("submit", "echo", "--tenant", tenant, "--wait")
    stats = cli.json("stats", "--tenant", tenant)
    assert (stats["total"], stats["counts"]["succeeded"], stats["workers"][0]["slots"]) == (1, 1, 4)
    assert stats["workers"][0]["name"] in cli("stats").stdout


def test_a_file_is_waited_for_in_its_own_order(cli):
    tasks = [{"type": "add", "payload": {"a": n, "b": 1}} for n in range(100)]
    tasks[40] = {"type": "fail", "maxRetries": 0}
    text = "\n".join(map(json.dumps, tasks))
    ends = cli.lines("submit", "--file", "-", "--wait", input=text, code=Exit.FAILED)
    assert [(end["line"], end["result"]) for end in ends] == [(n, None if n == 41 else n) for n in range(1, 101)]
    assert ends[40]["status"] == "dead"


def test_tenants_limits_can_be_set_changed_and_removed(cli):
    name = f"acme{len(cli.env)}"
    cli("tenant", "create", name, "--rate", "10/m", "--concurrency", "5")
    cli("tenant", "update", name, "--rate", "none", "--backlog", "7")
    (tenant,) = [each for each in cli.results("tenant", "list") if each["name"] == name]
    assert (tenant["rate"], tenant["concurrency"], tenant["backlog"]) == (None, 5, 7)
    assert "is not a rate" in cli("tenant", "update", name, "--rate", "5/week", code=Exit.REFUSED).stderr


def test_a_key_works_until_it_is_rotated_or_revoked(cli, direct, url):
    holder = cli.over_http(url)
    holder("submit", "private", code=Exit.REFUSED)
    holder("pause", "--queue", "default", code=Exit.FORBIDDEN)
    new = cli("key", "rotate", holder.env["TASKHUB_API_KEY"]).stdout.strip()
    holder("list", code=Exit.FORBIDDEN)
    holder.env["TASKHUB_API_KEY"] = new
    holder("list")
    listed = cli("key", "list").stdout
    assert new[:11] in listed and new not in listed
    cli("key", "revoke", new[:11])
    holder("list", code=Exit.FORBIDDEN)


def test_a_file_keeps_to_the_tenants_rate(system, direct, url):
    direct("tenant", "create", "slow", "--rate", "4/s")
    sent = direct.over_http(url, "--tenant", "slow")("submit", "echo", "--file", "-", input="1\n" * 9)
    assert len(set(sent.stdout.split())) == Task.objects.filter(tenant="slow").count() == 9
    direct("tenant", "update", "slow", "--rate", "1/d")
    direct("submit", "echo", "--tenant", "slow", "--file", "-", input="1\n" * 9)  # the database has no rate


def test_results_of_many_hide_other_tenants(system, direct, owner, outsider):
    mine, theirs = owner.submit(), outsider.submit()
    assert [each["id"] for each in owner.get("/api/results", ids=f"{theirs},{mine},x").json()["results"]] == [mine]
    assert owner.get("/api/results", ids="x," * 100).status_code == 400


def test_a_wrong_address_is_named(system, direct, url):
    nowhere = direct.over_http(f"http://127.0.0.1:{free_port()}")
    assert "Check TASKHUB_URL" in nowhere("list", code=Exit.UNAVAILABLE).stderr
    assert "http://" in direct.over_http("127.0.0.1")("list", code=Exit.MISCONFIGURED).stderr
    nowhere("user", "create", "ann", code=Exit.REFUSED)


def test_the_doctor_passes_a_healthy_system(cli):
    report = cli.json("doctor", "--strict")
    assert {"database", "broker", "dispatcher", "workers"} <= {each["check"] for each in report["findings"]}


def test_the_doctor_finds_work_that_no_worker_takes(system, direct):
    task_id = submit(direct, "echo", "--queue", "forgotten")
    direct("submit", "echo", "--wait")  # by now the dispatcher has counted the first
    assert "Start `taskhub worker -Q forgotten`" in direct("doctor", code=Exit.FAILED).stdout
    direct("cancel", task_id)
