"""How many statements the hot paths take, and that none of them reads rows that it does not need."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskhub.store import audit, backlog, counts, db, leases, tally, transitions
from taskhub.store.records import Claim, NewTask, Report, Success
from tests.harness.databases import rows_read
from tests.task_types.basic import echo

CLAIM = Claim(id=7, token=5, attempt=1, worker_id=1, worker="w", reruns=0)


def statements(work):
    with CaptureQueriesContext(connection) as captured:
        work()
    return [q["sql"] for q in captured if q["sql"].split()[0] not in ("BEGIN", "COMMIT")]


def sent(n):
    task_ids = [each.id for each in transitions.submit([NewTask("echo", "{}", "default") for _ in range(n)])]
    while db.transactional(tally.run)():
        pass
    transitions.send(task_ids, CLAIM.token)
    return task_ids


def test_a_submit_is_one_statement_however_many_tasks(database):
    assert len(statements(echo.delay)) == 1
    assert len(statements(lambda: echo.delay_many([()] * 200))) == 1


def test_a_plain_run_is_one_statement_to_claim_and_one_to_finish(database):
    leases.register_worker(1, "w", [], {})
    first, second = sent(2)
    assert len(statements(lambda: transitions.claim([first], CLAIM))) == 1
    assert len(statements(lambda: transitions.succeed_and_claim(Success(first, "1"), second, CLAIM))) == 1
    assert len(statements(lambda: transitions.succeed(Success(second, "2"), CLAIM))) == 1
    assert counts.by_status()["succeeded"] == 2


def test_a_repeatable_bundle_is_recorded_in_two_statements_and_its_rows_are_never_tallied(database):
    leases.register_worker(1, "w", [], {})
    rows = backlog.load(task_ids := sent(300), CLAIM.token)
    transitions.claim(task_ids, CLAIM)
    successes = [Success(each, "null") for each in task_ids]
    assert len(statements(lambda: transitions.succeed_together(successes, CLAIM, rows, 1))) == 2
    assert (tally.pending(), counts.by_status()["succeeded"]) == (tally.Pending.RECEIPTS, 300)
    assert [row.id for row in db.transactional(tally.redeem)()] == task_ids
    assert (bool(tally.pending()), counts.by_status()["succeeded"]) == (False, 300)


def test_logs_cost_one_more_statement_and_a_lost_claim_saves_none(database):
    leases.register_worker(1, "w", [], {})
    first, second, *rest = sent(102)
    said = {each: Success(each, "null", report=Report(log=f"By {each}.")) for each in (first, second, *rest)}
    rows = backlog.load(rest, CLAIM.token)
    transitions.claim([first, *rest], CLAIM)
    assert len(statements(lambda: transitions.succeed_and_claim(said[first], second, CLAIM))) == 2
    assert len(statements(lambda: transitions.succeed_together([said[each] for each in rest], CLAIM, rows, 1))) == 3
    assert transitions.succeed_and_claim(said[second], first, CLAIM._replace(id=8)) == 0
    assert [audit.logs(each) for each in said] == [{} if each == second else {1: f"By {each}."} for each in said]


def test_a_tally_takes_as_many_statements_for_500_tasks_as_for_one(database):
    taken = []
    for n in (1, 1, 500):
        echo.delay_many([()] * n)
        taken.append(len(statements(db.transactional(tally.run))))
    assert taken[1] == taken[2]


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_no_hot_query_reads_history_or_backlog(database):
    leases.register_worker(1, "w", [], {})
    done = sent(2000)
    transitions.claim(done, CLAIM)
    for each in done:
        transitions.succeed(Success(each, "null"), CLAIM)
    echo.delay_many([()] * 2000)
    echo.delay_many([()] * 2000, countdown=3600)
    flying = sent(5)
    (lane,) = backlog.queued_lanes()
    middle = db.transactional(backlog.head)(lane.id, 1000)[-1]

    hot = [
        tally.pending,
        db.transactional(tally.run),
        db.transactional(tally.redeem),
        db.transactional(lambda: backlog.head(lane.id, 10)),
        db.transactional(lambda: backlog.woken(10)),
        db.transactional(lambda: backlog.head(lane.id, 10, middle)),
        lambda: backlog.load(flying, CLAIM.token),
        lambda: backlog.finished_before(lane.id, 0, 10),
        lambda: transitions.claim(flying[:1], CLAIM),
        lambda: transitions.succeed_and_claim(Success(flying[0], "null"), flying[1], CLAIM),
        *(backlog.in_flight, backlog.next_wake, backlog.orphans, counts.by_status, counts.oldest_waiting),
    ]
    for position, query in enumerate(hot):
        before = rows_read()
        query()
        assert rows_read() - before < 100, position
