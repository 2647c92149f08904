"""`waitingOn` and the facts of `/health`, for each state of the system. test_broker.py has them under real outages."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import taskhub
from taskhub import clock
from taskhub.models import Control, Task
from taskhub.store import db, health, leases, tally, tenants, transitions, waiting
from taskhub.store.records import Claim, Failure, NewTask, Retry
from tests.faults.support import reason, submit

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture(autouse=True)
def long_leases(monkeypatch):
    monkeypatch.setattr(leases, "_leader_lease", leases._worker_lease)


def lead(broker_up=True):
    leases.renew_lead(leases.take_lead("dispatcher") or 1, broker_up)


def work(worker_id=1, queue="default", types=("faults.work",), slots=1, consuming=True):
    leases.register_worker(worker_id, "worker", [queue], {name: {} for name in types})
    leases.renew_worker(worker_id, slots, slots, consuming)


def send(task):
    db.transactional(tally.run)()
    assert transitions.send([task], 1)
    return task


def start(task):
    assert transitions.claim([send(task)], Claim(1, 1, 1, 1, "worker", 0))
    return task


def test_each_missing_part_is_named_in_turn():
    task = submit()
    steps = [
        (lambda: None, "no_dispatcher", "No dispatcher is running."),
        (lambda: lead(broker_up=False), "broker", "The broker cannot be reached"),
        (lead, "no_worker", "No worker takes tasks from the queue 'default'."),
        (lambda: work(1, queue="other"), "no_worker", "No worker takes tasks from the queue 'default'."),
        (lambda: work(2, types=["echo"]), "no_worker", "knows the type 'faults.work'"),
        (lambda: work(3, consuming=False), "no_worker", "starting, stopping or cut off"),
        (lambda: work(3), "backlog", "its turn in the queue 'default'"),
    ]
    for step, expected, words in steps:
        step()
        answer = waiting.waiting_on(Task.objects.all())[task]
        assert answer["reason"] == expected
        assert words in answer["message"]


def test_a_time_is_the_reason_only_until_it_comes():
    work()
    blocked = transitions.submit([NewTask("faults.work", "{}", "default", blocked=True)])[0].id
    later, failed = submit(options={"delay": 3600}), start(submit())
    assert failed not in waiting.waiting_on(Task.objects.all())
    transitions.fail(failed, 1, Failure("exception", "ValueError", ""), Retry(3600))
    assert [reason(task) for task in (blocked, later, failed)] == ["other_tasks", "time", "backoff"]
    Task.objects.update(run_at=clock.utcnow())
    assert {reason(task) for task in (blocked, later, failed)} == {"no_dispatcher"}


def test_a_task_that_is_in_the_broker_needs_no_dispatcher():
    work()
    assert reason(send(submit())) == "backlog"


@pytest.mark.parametrize("kind", ["queue", "type"])
def test_a_pause_is_given_as_the_reason_for_waiting(kind):
    Control.objects.create(kind=kind, name={"queue": "default", "type": "faults.work"}[kind], paused=True)
    assert reason(submit()) == "paused"


def test_a_limit_is_the_reason_only_while_it_binds():
    lead(), work(slots=2)
    tenants.create("narrow", concurrency=1), tenants.create("paced", start_rate="10/m")
    first, second, paced, free = (submit(tenant=name) for name in ("narrow", "narrow", "paced", "default"))
    assert reason(second) == "backlog"
    send(first)
    assert [reason(task) for task in (first, second, paced, free)] == ["backlog", "limit", "limit", "backlog"]
    assert waiting.waiting_on(Task.objects.all())[paced]["message"] == "The tenant 'paced' may start 10 a minute."


def test_a_page_of_tasks_costs_no_more_queries_than_one():
    lead(), work()
    tenants.update("default", concurrency=1)
    for _ in range(30):
        submit()
    tasks, queries = list(Task.objects.all()), []
    for page in (tasks[:1], tasks):
        with CaptureQueriesContext(connection) as captured:
            assert len(waiting.waiting_on(page)) == len(page)
        queries.append(len(captured))
    assert queries[0] == queries[1]


def test_health_counts_what_waits_and_says_what_is_missing():
    assert (health.report()["status"], health.ready()) == ("degraded", True)
    assert health.report()["problems"] == ["No dispatcher is running.", "No worker is taking tasks."]
    lead(), work(slots=3)
    transitions.fail(start(submit()), 1, Failure("exception", "ValueError", ""), None)
    submit(options={"delay": 3600})
    Task.objects.filter(id=submit()).update(run_at=clock.to_datetime(clock.after(-600)))
    report = health.report()
    assert report.pop("oldestWaitingSeconds") >= 600
    assert report == {
        "status": "ok",
        "problems": [],
        "version": taskhub.__version__,
        "database": "up",
        "broker": "up",
        "dispatcher": "up",
        "workers": {"live": 1, "consuming": 1, "slots": 3},
        "waiting": 2,
        "dead": 1,
    }
