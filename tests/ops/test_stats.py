from datetime import timedelta

import time_machine

from taskhub import clock
from taskhub.models import Stat
from taskhub.store import db, refusals, stats, tally, transitions
from taskhub.store.counts import Lane
from taskhub.store.records import NewTask
from tests.servers import wait_for


def changed(status, counted="queued", tenant="acme", type="add", queue="default", waited=0, ran=0):
    due = clock.now()
    started = due + round(waited * clock.SECOND)
    finished = started + round(ran * clock.SECOND)
    return tally.Changed("id", status, counted, due, None, started, finished, 1, Lane(1, tenant, queue, type, 5))


def fold(*rows):
    with db.atomic():
        stats.fold(rows)


def events(tenant):
    minutes = stats.by_minute(tenant, 5)
    return {name: n for name in stats.EVENTS if (n := sum(minute.events[name] for minute in minutes))}


def test_a_task_counts_as_submitted_once_however_often_it_is_tallied(database):
    kept, dropped = NewTask("add", "{}", "default"), NewTask("add", "{}", "default")
    transitions.submit([kept, dropped])
    transitions.cancel([dropped.id])
    db.transactional(tally.run)()
    transitions.cancel([kept.id])
    db.transactional(tally.run)()

    assert events("default") == {"submitted": 2, "cancelled": 2}
    assert stats.Totals().of("submitted") == {"add": 2}


def test_minutes_are_kept_for_each_tenant_and_for_all(database):
    with time_machine.travel(clock.utcnow(), tick=False):
        fold(changed("succeeded", waited=1), changed("dead", waited=3), changed("retrying", tenant="other"))
        fold(changed("succeeded", tenant="other", waited=8), changed("queued"), changed("dead", counted="dead"))

        assert events("acme") == {"succeeded": 1, "dead": 1}
        assert events(None) == {"succeeded": 2, "dead": 1, "retried": 1}
        assert [minute.mean_wait_seconds for minute in stats.by_minute("acme", 2)] == [None, 2]
        assert stats.by_minute(None, 1)[0].mean_wait_seconds == 4


def test_a_duration_falls_in_the_first_bucket_that_holds_it(sqlite):
    fold(*(changed("succeeded", queue="add", waited=-5, ran=seconds) for seconds in (0.005, 0.006, 1, 90_000)))

    run, wait = (stats.Totals().histograms(name)["add"] for name in (stats.RUN, stats.WAIT))
    filled = {bound: n for bound, n in zip(stats.BOUNDS, run.buckets, strict=True) if n}
    assert filled == {0.005: 1, 0.025: 1, 1: 1, float("inf"): 1}
    assert run.seconds == 90_001.011
    assert (wait.buckets[0], wait.seconds) == (4, 0)  # a worker's clock that is behind makes no negative wait


def test_a_tally_costs_one_statement(sqlite, django_assert_num_queries):
    with db.atomic(), django_assert_num_queries(1):
        stats.fold([changed("succeeded", tenant=f"t{n % 50}", type=f"type{n % 7}") for n in range(1000)])


def test_old_minutes_are_forgotten_and_totals_stay(database):
    with time_machine.travel(clock.utcnow() - timedelta(hours=25)):
        fold(changed("succeeded"))
    fold(changed("succeeded"))

    assert [stats.forget_oldest_minute() for _ in range(2)] == [True, False]
    assert Stat.objects.values("minute").distinct().count() == 2
    assert stats.Totals().of("succeeded") == {"add": 2}


def test_refusals_reach_the_database_unasked(sqlite):
    for _ in range(500):
        refusals.count("test")

    wait_for(lambda: stats.Totals().of(stats.REFUSED).get("test") == 500, "the refusals to be saved")
