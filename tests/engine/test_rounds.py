"""The dispatcher's rounds, one at a time, with messages that go nowhere."""

import threading
from types import SimpleNamespace

import pytest

from taskhub import clock
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.rounds import Rounds
from taskhub.models import Stage, Task
from taskhub.models.counts import Receipt
from taskhub.store import backlog, counts, db, leases, tally, transitions
from taskhub.store.records import Claim, NewTask, Success
from tests.harness.rows import submit


@pytest.fixture
def step(database, settings):
    settings.TASKHUB_BUNDLE_SECONDS, settings.TASKHUB_LEASE_SECONDS = 0, 600
    leases.register_worker(1, "w", ["default"], {"add": {}})
    leases.renew_worker(1, 1, 1, True)
    return Rounds(Leadership(), threading.Event(), SimpleNamespace(up=True, connections=1, carry=list)).step


def succeed_in_bundles(bundles, size, seconds=0.0):
    """Leave a receipt for each bundle. Returns the ids."""
    task_ids, claim = submit(bundles * size), Claim(7, 5, 1, 1, "w", 0)
    while db.transactional(tally.run)():
        pass
    transitions.send(task_ids, claim.token)
    loaded = backlog.load(task_ids, claim.token)
    transitions.claim(task_ids, claim)
    for rows in db.batches(loaded, size):
        transitions.succeed_together([Success(row.id, "1") for row in rows], claim, rows, clock.after(-seconds))
    return task_ids


def sent(priority):
    return Task.objects.filter(stage=Stage.SENT, priority=priority).count()


def test_one_urgent_task_goes_on_top_of_a_queue_that_is_deep_in_short_tasks(step):
    succeed_in_bundles(1, 100, seconds=0.1)
    submit(100, priority=5)
    step(), step()
    depth = sent(5)
    assert 3 < depth <= 32
    submit(3, priority=9)
    step()
    assert (sent(5), sent(9)) == (depth, 1)


def test_the_dispatcher_rests_after_a_tally_that_was_exactly_full(step):
    submit(tally.BATCH, run_at=clock.after(3600))
    assert step() == 0
    assert step() > 0


def test_many_small_receipts_are_counted_in_one_round(step):
    succeed_in_bundles(200, 2)
    step()
    assert (Receipt.objects.count(), counts.by_status()["succeeded"]) == (0, 400)


def test_a_receipt_releases_nothing_that_waits_for_a_new_task_with_the_same_id(step):
    reused, other = succeed_in_bundles(1, 2)
    assert transitions.resubmit(NewTask("add", "{}", "default", id=reused, run_at=clock.after(3600)))
    [dependent] = submit(depends_on=(reused, other), blocked=True)
    step(), step()
    assert (Receipt.objects.count(), Task.objects.get(id=dependent).status) == (0, "scheduled")
    assert Task.objects.get(id=dependent).run_at is None
