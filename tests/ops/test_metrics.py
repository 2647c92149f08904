from prometheus_client.parser import text_string_to_metric_families

from taskhub import clock
from taskhub.models import Control, Task
from taskhub.store import db, tally, transitions
from tests.harness.http import Client
from tests.harness.rows import counted, submit
from tests.servers import wait_for


def scrape(client):
    response = client.get("/metrics")
    assert response.status_code == 200, response.content
    families = text_string_to_metric_families(response.content.decode())
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def test_only_operators_and_metrics_keys_may_scrape(sqlite, owner, operator, stranger):
    scraper = Client.of_role("metrics")

    assert [each.get("/metrics").status_code for each in (stranger, owner, operator, scraper)] == [401, 403, 200, 200]
    assert scraper.get("/api/charts").status_code == 403


def test_gauges_show_an_absent_dispatcher_and_what_waits_for_it(database, operator):
    ids = submit(3)
    ago = clock.to_datetime(clock.after(-1000))
    Task.objects.filter(id=ids[0]).update(created_at=ago, run_at=ago, place=ago)
    Control.objects.create(kind="queue", name="default", paused=True)

    samples = scrape(operator)
    assert samples["taskhub_tasks", "default", "queued"] == 3
    assert samples["taskhub_oldest_waiting_seconds", "default"] >= 1000
    assert samples["taskhub_dispatcher_lag_seconds",] >= 1000
    assert (samples["taskhub_dispatcher_up",], samples["taskhub_queue_workers", "default"]) == (0, 0)
    assert samples["taskhub_queue_paused", "default"] == 1

    db.transactional(tally.run)()
    assert scrape(operator)["taskhub_dispatcher_lag_seconds",] == 0


def test_more_tenants_make_no_more_series_or_queries(sqlite, operator, django_assert_max_num_queries):
    counted()
    before = scrape(operator)
    with db.atomic():
        for n in range(200):
            submit(tenant=f"tenant{n}")
        tally.run()

    with django_assert_max_num_queries(14):
        after = scrape(operator)
    assert after.keys() == before.keys()
    assert after["taskhub_tasks_submitted_total", "add"] == 201


def test_counters_outlive_deleted_tasks_and_any_type_name_is_a_valid_label(sqlite, operator):
    name = 'a "b"\\\n{é}'
    ids = counted(2, name)
    transitions.delete(ids)

    assert scrape(operator)["taskhub_tasks_submitted_total", name] == 2


def test_outcomes_retries_and_histograms_follow_real_work(sqlite, owner, operator):
    sqlite.run()
    quick = {"initial": 0.01}
    owner.submit("fail", payload={"times": 1}, backoff=quick)
    owner.submit("fail", maxRetries=2, backoff=quick)
    owner.submit("mark", payload={"seconds": 0.3})

    finished = ("taskhub_task_wait_seconds_count", "default")
    samples = wait_for(lambda: (found := scrape(operator))[finished] == 3 and found, "three tasks to be counted")
    assert samples["taskhub_tasks_submitted_total", "fail"] == 2
    assert samples["taskhub_task_retries_total", "fail"] == 3
    assert [samples["taskhub_tasks_finished_total", *labels] for labels in (("dead", "fail"), ("dead", "mark"))] == [
        1,
        0,
    ]
    assert samples["taskhub_task_run_seconds_bucket", "0.25", "mark"] == 0
    assert samples["taskhub_task_run_seconds_bucket", "+Inf", "mark"] == 1
    assert samples["taskhub_task_run_seconds_sum", "mark"] >= 0.3
    assert (samples["taskhub_workers",], samples["taskhub_worker_slots",], samples["taskhub_broker_up",]) == (1, 2, 1)
