"""taskhub.testing, used inside a transaction as Django's TestCase would."""

from datetime import date, timedelta

import pytest
from celery import chain, chord
from django.contrib.auth.models import Group
from django.db import connection, transaction

from taskhub import testing
from taskhub.models import Task, Worker
from taskhub.store import audit, leases
from tasks import add
from tests.task_types.basic import echo
from tests.task_types.checkout import flaky, forever, order, receipt, register, regret


def in_transaction():
    with transaction.atomic():
        yield
        assert connection.in_atomic_block
        assert not Worker.objects.exists()
        transaction.set_rollback(True)
    assert not Task.objects.exists()


@pytest.fixture
def case(sqlite):
    yield from in_transaction()


@pytest.fixture
def case_on_each(database):
    yield from in_transaction()


def test_arguments_match_by_name_however_they_were_passed(case):
    result = order.delay("tea", date(2030, 1, 2))
    order.delay(item="jam")
    assert testing.assert_submitted(order, item="tea", day=date(2030, 1, 2)).id == result.id
    assert [each.payload["item"] for each in testing.submitted("checkout.order")] == ["tea", "jam"]
    testing.assert_not_submitted(order, item="ham")
    testing.assert_not_submitted(receipt)


def test_a_failed_assertion_prints_what_was_found(case):
    with pytest.raises(AssertionError, match="Nothing was submitted"):
        testing.assert_submitted(order)
    order.delay_many([("tea",), ("jam",)])
    with pytest.raises(AssertionError) as failure:
        testing.assert_submitted(order, item="ham")
    assert str(failure.value).splitlines() == [
        "Expected one checkout.order(item='ham'), and found 0. Submitted:",
        "  <checkout.order(item='tea') queued>",
        "  <checkout.order(item='jam') queued>",
    ]
    with pytest.raises(AssertionError, match="found 2"):
        testing.assert_submitted(order)
    with pytest.raises(AssertionError, match="item='jam'"):
        testing.assert_not_submitted()


def test_a_misspelt_absence_cannot_pass(case):
    with pytest.raises(AssertionError, match=r"Did you mean 'checkout\.order'"):
        testing.assert_not_submitted("checkout.ordr")
    with pytest.raises(TypeError, match="itme"):
        testing.assert_not_submitted(order, itme="tea")


def test_run_makes_one_real_attempt_at_one_task(case):
    other, later = echo.delay(), order.apply_async(("tea",), countdown=3600)
    assert testing.run(later).result == later.get(timeout=1) == "TEA"
    assert [line.event for line in audit.events(Task.objects.get(id=later.id))] == ["submitted", "started", "succeeded"]
    assert other.state == "PENDING"
    assert testing.assert_submitted(receipt, item="tea").status == "queued"
    with pytest.raises(AssertionError, match="is succeeded, so it cannot be run"):
        testing.run(later)


def test_drain_runs_by_priority_and_follows_up(case):
    echo.apply_async(("low",), priority=1)
    order.delay("tea")
    ran = testing.drain()
    assert [each.type for each in ran] == ["checkout.order", "checkout.receipt", "echo"]
    assert ran[1].progress["done"] == 1


def test_time_passes_only_as_far_as_asked_and_adds_up(case_on_each):
    flaky.delay()
    assert [each.attempts for each in testing.drain()] == [1]
    assert [each.attempts for each in testing.drain(advance=timedelta(seconds=90))] == [2]
    assert [each.attempts for each in testing.drain(advance=30)] == [3]
    with pytest.raises(AssertionError, match=r"(?s)A task died.*in flaky.*The shop is closed"):
        testing.drain(advance=60)


def test_a_task_can_expire_while_time_passes(case):
    echo.apply_async(countdown=600, expires=300)
    assert testing.drain(advance=1000) == []
    assert testing.assert_submitted(echo).status == "expired"


def test_a_failed_query_in_a_task_leaves_the_test_its_transaction(case_on_each):
    register.delay_many([("staff",), ("staff",), ("guests",)])
    ran = testing.drain(allow_dead=True)
    assert [each.status for each in ran] == ["succeeded", "dead", "succeeded"]
    assert ran[1].error["type"] == "IntegrityError"
    assert Group.objects.count() == 2


def test_a_failed_atomic_task_leaves_nothing(case_on_each):
    assert testing.run(regret.delay("staff")).status == "dead"
    assert not Group.objects.exists()
    testing.assert_not_submitted(receipt)


def test_workflows_run_to_their_end(case):
    steps = chain(add.s(1, 2), add.s(4)).delay()
    gathered = chord([add.s(1, 1), add.s(2, 2)], echo.s()).delay()
    testing.drain()
    assert (steps.get(timeout=1), gathered.get(timeout=1)) == (7, [2, 4])


def test_endless_work_is_a_failure_and_not_a_hang(case):
    forever.delay()
    with pytest.raises(AssertionError, match=r"limit of 5 attempts.*\n  <checkout\.forever\(\) queued>"):
        testing.drain(limit=5)


def test_it_works_outside_a_transaction_too(sqlite):
    order.delay("tea")
    assert [each.status for each in testing.drain()] == ["succeeded", "succeeded"]


def test_a_database_in_service_is_left_alone(case):
    waiting = echo.delay()
    leases.take_lead("a real dispatcher")
    with pytest.raises(AssertionError, match="A dispatcher is using this database"):
        testing.drain()
    assert waiting.state == "PENDING"
