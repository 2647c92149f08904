import json
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise

import pytest
from django.db import transaction

from taskhub import IdempotencyConflict, PermanentError
from taskhub.broker import topology
from taskhub.celery import submissions
from taskhub.models import DeadLetter, Status, Task
from taskhub.store import audit, counts, transitions
from tasks import add, demo
from tests.servers import wait_for
from tests.task_types import engine
from tests.task_types.basic import crash, echo, fail, mark


def submit(**submission):
    return transitions.submit([submissions.prepare(submission, "default")])[0].id


def waits(system, task):
    return [line.detail["waitSeconds"] for line in audit.events(system.wait(task)) if line.event == "retrying"]


def gaps(system, task):
    return [later.at - earlier.at for earlier, later in pairwise(system.ledger("start", task))]


def test_a_task_runs_and_its_result_comes_back(system):
    result = add.delay(1, b=2)
    assert result.get(timeout=30) == 3
    assert json.loads(system.wait(result).payload) == {"a": 1, "b": 2}
    assert system.story(result) == ["submitted", "started", "succeeded"]


def test_values_that_plain_json_lacks_keep_their_types(system):
    value = {"when": datetime(2030, 1, 2, tzinfo=UTC), "price": Decimal("1.10")}
    assert echo.delay(value).get(timeout=30) == value


def test_data_that_looks_like_a_tagged_value_stays_data(system):
    value = {"__type__": "nonsense", "__value__": 1}
    assert echo.delay(value).get(timeout=30) == value


def test_a_delay_in_a_transaction_that_rolls_back_runs_nothing(system):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        lost = mark.delay()
        raise ZeroDivisionError
    system.wait(mark.delay())
    assert not Task.objects.filter(id=lost.id).exists()
    assert not system.ledger(task=lost)


def test_a_task_that_always_fails_runs_four_times_and_is_dead_lettered(system):
    result = fail.delay("boom")
    with pytest.raises(ValueError, match="boom"):
        result.get(timeout=60)
    assert system.story(result) == ["submitted", *["started", "failed", "retrying"] * 3, "started", "failed", "dead"]
    assert waits(system, result) == pytest.approx([1, 2, 4], rel=0.101)
    assert all(gap >= wait - 0.01 for gap, wait in zip(gaps(system, result), waits(system, result), strict=True))
    assert DeadLetter.objects.get(task_id=result.id).cause == "exception"
    with system.broker() as broker:
        dead = topology.dead_queue()(broker.default_channel)
        announced = lambda: (m := dead.get(no_ack=True)) and m.payload["id"] == result.id and m.payload  # noqa: E731
        assert wait_for(announced, "the death's message")["error"]["message"] == "boom"


def test_a_submitted_backoff_grows_to_its_maximum(system):
    backoff = {"initial": 0.05, "multiplier": 2, "max": 0.3, "jitter": 0}
    task = submit(type="fail", maxRetries=6, backoff=backoff)
    assert waits(system, task) == [0.05, 0.1, 0.2, 0.3, 0.3, 0.3]


def test_a_permanent_error_skips_retries(system):
    result = fail.delay(permanent=True)
    with pytest.raises(PermanentError):
        result.get(timeout=30)
    assert system.wait(result).attempts == 1


def test_a_replay_renews_the_retries_and_continues_the_attempt_numbers(system):
    task = submit(type="fail", payload={"times": 3}, maxRetries=1, backoff={"initial": 0})
    assert system.wait(task).status == "dead"
    assert transitions.replay([task], "someone") == [task]
    assert system.wait(task).status == "succeeded"
    assert [entry.attempt for entry in system.ledger("start", task)] == [1, 2, 3, 4]


def test_a_delayed_task_waits_in_the_database_until_it_is_due(system):
    result = mark.apply_async(countdown=1)
    row = Task.objects.get(id=result.id)
    assert row.status == "scheduled"
    system.wait(result)
    assert system.ledger("start", result)[0].at >= row.run_at.timestamp()


def test_a_repeated_key_gives_the_first_task(system):
    first = add.apply_async((1, 2), idempotency_key="once")
    assert add.apply_async(kwargs={"b": 2, "a": 1}, idempotency_key="once").id == first.id
    with pytest.raises(IdempotencyConflict, match=first.id):
        add.apply_async((1, 3), idempotency_key="once")


def test_delay_many_submits_each_call(system):
    results = add.delay_many([(1, 2), {"a": 3, "b": 4}, (5, 6)])
    assert [result.get(timeout=30) for result in results] == [3, 7, 11]


def test_delay_many_stores_nothing_if_one_call_is_wrong(system):
    before = Task.objects.count()
    with pytest.raises(TypeError):
        add.delay_many([(1, 2), (3,)])
    assert Task.objects.count() == before


def test_log_lines_carry_the_task_and_are_kept_with_its_attempt(system):
    row = system.wait(demo.delay(seconds=0))
    assert "INFO Working for 0 s." in audit.logs(row.id)[1]
    assert f"task={row.id} attempt=1 worker={row.worker}: Working" in system.logs()
    assert json.loads(row.progress)["done"] == 10


def test_a_task_that_kills_its_process_is_retried_and_then_dead(system):
    task = submit(type=crash.name, maxRetries=1, backoff={"initial": 0})
    assert json.loads(system.wait(task).error)["cause"] == "crash"
    assert len(system.ledger("start", task)) == 2


def test_a_timeout_stops_a_task(system):
    task = submit(type="mark", payload={"until": "never"}, timeout=0.3, maxRetries=0)
    assert json.loads(system.wait(task).error)["cause"] == "timeout"


def test_a_running_task_can_be_cancelled(system):
    result = mark.delay(until="never")
    system.wait(result, "running")
    transitions.cancel([result.id])
    system.wait(result)
    assert system.story(result) == ["submitted", "started", "cancel_requested", "failed", "cancelled"]


@pytest.mark.parametrize(("error", "expected"), [("key", [1, 2]), ("value", []), ("permanent", [])])
def test_celerys_autoretry_options_choose_the_errors_and_the_waits(system, error, expected):
    assert waits(system, engine.autoretry.delay(error)) == pytest.approx(expected, abs=0.5)


def test_a_type_has_its_own_backoff(system):
    assert waits(system, engine.own_backoff.delay()) == [0.01, 0.03, 0.09]


def test_a_retry_may_change_arguments_queue_and_priority(system):
    result = engine.countdown.delay(2)
    assert result.get(timeout=30) == 2
    row = system.wait(result)
    assert (row.queue, row.priority, row.attempts) == ("engine.mail", 9, 3)
    assert counts.grouped(["type"])["engine.countdown",] == dict.fromkeys(Status.values, 0) | {"succeeded": 1}


def test_a_worker_without_a_queue_list_takes_the_queues_that_types_name(system):
    row = system.wait(engine.mail.delay())
    assert (row.status, row.queue, row.priority) == ("succeeded", "engine.mail", 7)
