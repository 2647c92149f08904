import pytest

from taskhub import clock
from taskhub.dispatcher import retention
from taskhub.dispatcher.leadership import Leadership
from taskhub.models import FINISHED, WAITING, Attempt, Event, IdempotencyKey, Log, Task
from taskhub.store import db, tally, transitions
from taskhub.store.records import NewTask
from tests.chaos import checks
from tests.faults.support import on_embedded, submit
from tests.servers import wait_for

DAY = 86400


@pytest.fixture
def leadership(database):
    leadership = Leadership()
    assert leadership.maintain(broker_up=True)
    return leadership


def aged(days, status="succeeded", type="faults.work", count=1, **fields):
    tasks = [NewTask(type, "{}", "default", **fields) for _ in range(count)]
    transitions.submit(tasks)
    then, task_ids = clock.to_datetime(clock.after(-days * DAY)), [task.id for task in tasks]
    finished_at = then if status in FINISHED else None
    Task.objects.filter(id__in=task_ids).update(status=status, created_at=then, finished_at=finished_at)
    db.transactional(tally.run)()
    return task_ids


def prune(leadership):
    """Returns how many tasks each call deleted."""
    pruner, deleted, more = retention.Pruner(), [], True
    while more:
        before = Task.objects.count()
        more = pruner(leadership)
        deleted.append(before - Task.objects.count())
    return deleted


def test_finished_tasks_go_after_their_time_and_dead_or_waiting_ones_stay(leadership):
    for status in ("succeeded", "cancelled", "expired"):
        aged(30.1, status)
    aged(0.001, type="faults.fleeting")
    kept = [*aged(29.9), *aged(400, type="faults.eternal"), *aged(400, "dead", "faults.fleeting")]
    kept += [task for status in WAITING for task in aged(400, status)]
    assert sum(prune(leadership)) == 4
    assert set(Task.objects.values_list("id", flat=True)) == set(kept)


def test_a_backlog_of_old_tasks_goes_in_small_batches_and_the_counts_follow(leadership, settings):
    settings.TASKHUB_RETENTION_DAYS = 1
    aged(2, count=450)
    assert prune(leadership) == [200, 200, 50]
    assert not list(checks.miscounted())


def test_an_idempotency_key_outlives_its_task_by_a_day(leadership):
    [first] = aged(31, idempotency_key="key")
    prune(leadership)
    retention.forget_keys(leadership)
    again = NewTask("faults.work", "{}", "default", idempotency_key="key")
    assert transitions.submit([again]) == [(first, True)]
    assert (IdempotencyKey.objects.get().forget_at - clock.utcnow()).total_seconds() > 0.99 * DAY
    IdempotencyKey.objects.update(forget_at=clock.to_datetime(clock.after(-1)))
    retention.forget_keys(leadership)
    assert transitions.submit([again]) == [(again.id, False)]


@on_embedded
def test_the_dispatcher_deletes_a_task_with_all_its_history(cluster):
    first, _ = cluster.dispatcher(), cluster.worker()
    task = submit("faults.introspect", crashes=1)
    cluster.wait(task), cluster.drain()
    assert all(table.objects.filter(task_id=task).exists() for table in (Attempt, Event, Log))
    wait_for(lambda: not tally.pending(), "the tally")
    first.stop()
    cluster.dispatcher(TASKHUB_RETENTION_DAYS="0.000000001")
    wait_for(lambda: not any(table.objects.exists() for table in (Task, Attempt, Event, Log)), "all to be deleted")
