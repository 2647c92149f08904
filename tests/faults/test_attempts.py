"""What can happen to one attempt: limits, cancellation, crashes, atomic effects and awkward outcomes."""

import json
from collections import Counter
from datetime import timedelta

import psutil
import pytest
from django.contrib.auth.models import Group
from django.db import OperationalError

from taskhub import clock
from taskhub.celery import endings, policy, submissions, types
from taskhub.models import DeadLetter, Task
from taskhub.models.messages import KeptMessage
from taskhub.store import audit, tenants, transitions
from taskhub.testing.worker import InlineWorker
from tests.faults.support import error, started, starts, submit
from tests.servers import wait_for
from tests.task_types import engine, faults
from tests.task_types.basic import echo


@pytest.fixture(scope="module", params=["embedded", "mysql"])
def running_system(request, stacks):
    with stacks.cluster(request.param) as cluster:
        # A generous budget, so that tasks are bundled on a busy machine too.
        cluster.env |= {"TASKHUB_KILL_GRACE_SECONDS": "1", "TASKHUB_BUNDLE_SECONDS": "1"}
        cluster.run(slots=2)
        yield cluster


def test_a_soft_limit_raises_in_the_task_and_a_hard_one_kills_it(system):
    polite, stubborn = submit("faults.limited", until="never"), submit("faults.limited", until="never", stubborn=True)
    assert {error(system.wait(task))["cause"] for task in (polite, stubborn)} == {"timeout"}
    assert error(system.wait(stubborn))["type"] == "TimeLimitExceeded"


def test_a_type_without_a_limit_of_its_own_gets_an_hour():
    rules = policy.decide(types.find("faults.work", public_only=False), None, None, None)
    assert (rules.soft_limit, rules.hard_limit) == (3600, 3610)


def test_a_task_that_ignores_its_timeout_is_retried_and_frees_its_tenants_slot(system, settings):
    settings.TASKHUB_KILL_GRACE_SECONDS = 0.5
    tenants.create("narrow", concurrency=1)
    stuck = submit(tenant="narrow", options={"timeout": 0.2, "maxRetries": 1}, until="never", stubborn=True)
    assert system.wait(submit("echo", "narrow")).status == "succeeded"
    assert [run.error["cause"] for run in audit.attempts(system.wait(stuck))] == ["timeout", "timeout"]


def test_a_task_that_ignores_its_cancellation_is_killed_and_not_retried(system):
    started(system, task := submit(until="never", stubborn=True))
    transitions.cancel([task])
    row = system.wait(task)
    assert (row.status, error(row)["cause"], starts(system, task)) == ("cancelled", "cancelled", [1])
    assert "killed" in error(row)["message"]


def test_a_task_is_not_started_once_it_is_cancelled_or_has_expired(system):
    busy = [submit(until="room") for _ in range(2)]
    started(system, busy[0]), started(system, busy[1])
    expiry = clock.utcnow() + timedelta(seconds=0.5)
    expiring, cancelled = [submit(options={"expiresAt": expiry}) for _ in range(8)], submit(options={"priority": 9})
    wait_for(lambda: clock.utcnow() > expiry, "the expiry")
    transitions.cancel([cancelled])
    system.open_gate("room")
    assert [system.wait(task).status for task in (cancelled, *expiring)] == ["cancelled"] + ["expired"] * 8
    system.wait(submit())
    assert not any(starts(system, task) for task in (cancelled, *expiring))


def bundle_around(system, type, **odd_one):
    """Submit a backlog of short tasks until the odd one shares a message with others. Returns it and the rest."""
    tenant = tenants.create(f"bundles-{clock.now()}").name
    for _ in range(5):
        submission = lambda payload: submissions.prepare({"type": type, "payload": payload}, tenant)  # noqa: E731
        for warm_up in transitions.submit([submission({}) for _ in range(20)]):
            system.wait(warm_up.id)
        tasks = [submission(odd_one if position == 3 else {}) for position in range(40)]
        transitions.submit(tasks)
        odd = tasks.pop(3).id
        pid = started(system, odd).pid
        before = [entry for entry in system.ledger("start", tasks[2].id) if entry.pid == pid]
        if before:
            return odd, [task.id for task in tasks]
        transitions.cancel([odd])
    raise AssertionError("The tasks were never bundled.")


@pytest.mark.parametrize("type", ["faults.work", "faults.repeatable"])
def test_bundle_mates_neither_wait_for_a_slow_task_nor_suffer_when_it_is_killed(system, type):
    slow, mates = bundle_around(system, type, until="never", stubborn=True)
    assert {(row.status, row.attempts) for row in map(system.wait, mates[3:])} == {("succeeded", 1)}
    transitions.cancel([slow])
    assert system.wait(slow).status == "cancelled"
    assert {(row.status, row.retries) for row in map(system.wait, mates)} == {("succeeded", 0)}
    if type == "faults.work":
        assert {len(starts(system, task)) for task in mates} == {1}
    errors = [run.error for task in mates for run in audit.attempts(system.wait(task)) if run.error]
    assert {found["message"] for found in errors} <= {"Its process was killed to stop another task of its bundle."}


@pytest.mark.parametrize("type", ["faults.work", "faults.repeatable"])
def test_a_poison_task_is_dead_after_its_attempts_and_its_bundle_mates_pay_nothing(system, type):
    poison, mates = bundle_around(system, type, crashes=99)
    row = system.wait(poison)
    assert (row.status, error(row)["cause"], row.retries) == ("dead", "crash", 3)
    assert {(row.status, row.retries) for row in map(system.wait, mates)} == {("succeeded", 0)}
    if type == "faults.work":
        assert Counter(len(starts(system, task)) for task in (poison, *mates)) == {4: 1, 1: len(mates)}


def test_a_failure_hook_that_hangs_in_a_repeatable_bundle_is_killed_and_strands_nothing(system):
    failing, mates = bundle_around(system, "faults.bad_hook", fails=1)
    assert system.wait(failing).status == "dead"
    assert {(row.status, row.retries) for row in map(system.wait, mates)} == {("succeeded", 0)}
    wait_for(lambda: not psutil.pid_exists(started(system, failing).pid), "the hook's process to be killed")


def test_an_atomic_tasks_row_follow_up_and_message_come_once_however_often_it_runs(system):
    task = submit("faults.atomic", crashes=1, fails=2)
    assert system.wait(task).attempts == 3
    stamp = f"{task}/3"
    assert [group.name for group in Group.objects.filter(name__startswith=task)] == [stamp]
    assert [json.loads(row.payload) for row in Task.objects.filter(actor=f"task:{task}")] == [{"stamp": stamp}]
    # Nothing is bound to the exchange, so each message that was published is kept.
    published = lambda: [bytes(row.body).decode() for row in KeptMessage.objects.filter(exchange="faults")]  # noqa: E731
    assert wait_for(published, "the message") == [stamp]


def test_a_task_knows_itself_and_its_progress_and_logs_outlive_a_crash(system):
    tenants.create("curious")
    task = submit("faults.introspect", "curious", until="look", crashes=1)
    progress = wait_for(lambda: Task.objects.get(id=task).progress, "progress while it runs")
    assert json.loads(progress) == {"done": 1, "total": 2, "message": "Half way."}
    system.open_gate("look")
    result = json.loads(system.wait(task).result)
    assert system.wait(result.pop("child")).tenant == "curious"
    assert result == {"id": task, "attempt": 2, "tenant": "curious"}
    assert {n: text.split(" INFO ")[1] for n, text in audit.logs(task).items()} == {
        1: "Attempt 1, line 0.\n",
        2: "Attempt 2, line 0.\n",
    }


def test_a_long_log_is_cut(system):
    log = audit.logs(system.wait(submit("faults.introspect", lines=2000)).id)[1]
    assert log.endswith("[The log is cut here, at 65,536 bytes.]\n")
    assert len(log) < 65_600


def test_any_error_is_recorded_as_what_it_is(system):
    tasks = {which: faults.raises.delay(which) for which in faults.AWKWARD_ERRORS}
    errors = {which: error(system.wait(task)) for which, task in tasks.items()}
    assert {which: found["cause"] for which, found in errors.items()} == dict.fromkeys(tasks, "exception")
    assert DeadLetter.objects.filter(type="faults.raises").count() == len(tasks)
    assert errors["emoji"]["message"] == "🎉 漢字"
    assert (errors["nul"]["message"], errors["exit"]["type"]) == ("a\\x00b", "SystemExit")
    assert all(len(found["message"]) < 5000 for found in errors.values())
    assert all("A log line" in audit.logs(task.id)[1] for task in tasks.values())
    assert echo.delay("alive").get(timeout=60) == "alive"


def test_a_result_that_cannot_be_stored_is_a_clear_failure_and_is_not_retried(system):
    tasks = {which: faults.returns.delay(which) for which in faults.AWKWARD_RESULTS}
    for which, task in tasks.items():
        row = system.wait(task)
        assert (row.status, row.attempts) == ("dead", 1), which
        assert error(row)["message"].startswith("The result cannot be stored."), which


def test_a_death_whose_commit_was_not_confirmed_still_runs_the_failure_hooks_once(sqlite, monkeypatch):
    record, answers, heard = endings.fail, [], []

    def lose_the_first_answer(*arguments):
        answers.append(record(*arguments))
        if len(answers) == 1:
            raise OperationalError("Lost connection")
        return answers[-1]

    monkeypatch.setattr(endings, "fail", lose_the_first_answer)
    monkeypatch.setattr(types.of(engine.autoretry).task, "on_failure", lambda error, *_: heard.append(repr(error)))
    task = Task.objects.get(id=engine.autoretry.delay("value").id)
    with InlineWorker() as worker:
        assert (worker.run(task).status, heard) == ("dead", ["ValueError('no')"])
    assert Task.objects.count() == 1
