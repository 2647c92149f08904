import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskhub import InvalidInput, clock, schedule, schedules
from taskhub.celery import declarations
from taskhub.dispatcher.schedules import Declarer, fire_due
from taskhub.models import Task
from taskhub.models.schedules import Schedule
from taskhub.store import leases, payloads, transitions
from tests.harness.http import Client
from tests.queues.support import DECLARING
from tests.servers import wait_for

ECHO = {"type": "echo"}
NEW_YORK = ZoneInfo("America/New_York")
START = datetime(2027, 2, 1, 0, 0, 30, tzinfo=UTC)


@pytest.fixture
def time():
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


@pytest.fixture
def tick(time, leader):
    """Moves the clock, and lets a dispatcher look at the schedules."""
    leadership = leader()

    def tick(**later):
        time.shift(timedelta(**later))
        fire_due(leadership)

    return tick


def fired(name):
    tasks = Task.objects.filter(actor=f"schedule:{name}").order_by("id")
    return [datetime.fromisoformat(json.loads(task.options)["scheduledFor"]) for task in tasks]


def minutes(name):
    return [time.minute for time in fired(name)]


def test_impossible_schedules_are_refused_and_the_others_keep_firing(database, tick, owner):
    def create(name, cron, **more):
        return owner.post("/api/schedules", {"name": name, "cron": cron, "task": ECHO, **more})

    assert create("minute", "* * * * *").json()["nextRuns"][0] == "2027-02-01T00:01:00.000000Z"
    assert "cron" in create("never", "0 6 30 2 *").json()["fields"]
    assert "timezone" in create("nowhere", "0 6 * * *", timezone="Mars/Olympus").json()["fields"]
    assert create("leap", "0 6 29 2 *").json()["nextRuns"][0].startswith("2028-02-29T06:00")
    for _ in range(6):
        tick(seconds=30)
    assert minutes("minute") == [1, 2, 3] and Task.objects.exclude(tenant="acme").count() == 0


@pytest.mark.parametrize(
    ("spoil", "error"), [({"task": '{"type": "gone"}'}, "no public task type"), ({"timezone": "No/Where"}, "No/Where")]
)
def test_a_schedule_that_went_bad_says_why_and_stops_no_other(sqlite, tick, spoil, error):
    bad = schedules.create(name="bad", cron="* * * * *", task=ECHO)
    schedules.create(name="good", cron="* * * * *", task=ECHO)
    Schedule.objects.filter(name="bad").update(**spoil)
    tick(minutes=1)
    assert (minutes("good"), minutes("bad")) == ([1], []) and error in schedules.get("bad").error
    Schedule.objects.filter(name="bad").update(task=bad.task, timezone="UTC")
    tick(seconds=15)
    assert (minutes("bad"), schedules.get("bad").error) == ([1], "")


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ((3, 14), {"0 15": "15:00 EDT", "30 2": "03:00 EDT", "30 1": "01:30 EST"}),
        ((11, 7), {"0 15": "15:00 EST", "30 2": "02:30 EST", "30 1": "01:30 EDT"}),
    ],
)
def test_daily_schedules_fire_once_on_the_days_that_clocks_change(sqlite, time, tick, day, expected):
    midnight = datetime(2027, *day, tzinfo=NEW_YORK).astimezone(UTC)
    time.move_to(midnight)
    for name in expected:
        schedules.create(name=name, cron=f"{name} * * *", timezone="america/new_york", task=ECHO)
    for _ in range(22 * 6):
        tick(minutes=10)
    for name, local in expected.items():
        assert [f"{time.astimezone(NEW_YORK):%H:%M %Z}" for time in fired(name)] == [local]
        assert schedules.preview(cron=f"{name} * * *", timezone="America/New_York", after=midnight)[:1] == fired(name)


def test_from_inside_the_repeated_hour_a_time_that_has_passed_is_not_offered():
    second_time = datetime(2027, 11, 7, 1, 10, fold=1, tzinfo=NEW_YORK).astimezone(UTC)
    [daily] = schedules.preview(cron="30 1 * * *", timezone="America/New_York", after=second_time, count=1)
    assert daily.astimezone(NEW_YORK).day == 8
    hourly = schedules.preview(cron="@hourly", timezone="America/New_York", after=second_time - timedelta(hours=3))
    assert {later - earlier for earlier, later in pairwise(hourly)} == {timedelta(hours=1)}


@pytest.mark.parametrize(("missed", "expected"), [("once", [10, 40]), ("skip", [40]), ("all", [10, 20, 30, 40])])
def test_missed_runs_follow_the_schedules_rule(sqlite, tick, missed, expected):
    schedules.create(name="s", cron="*/10 * * * *", task=ECHO, missed=missed)
    tick(minutes=35)
    tick(minutes=5)
    assert minutes("s") == expected


def test_an_interval_stays_in_step_and_a_short_outage_leaves_no_gap(sqlite, tick):
    schedules.create(name="s", every="10s", task=ECHO, missed="skip")
    tick(seconds=47)
    tick(days=1)
    seconds = [(time - START).total_seconds() for time in fired("s")]
    assert seconds == [10, 20, 30, 40, *range(86390, 86450, 10)]


def test_overlap_skips_runs_while_the_last_is_unfinished(sqlite, tick):
    schedules.create(name="s", cron="* * * * *", task=ECHO, overlap="skip")
    tick(minutes=1), tick(minutes=1), tick(minutes=1)
    transitions.cancel([schedules.get("s").last_task_id])
    tick(minutes=1)
    assert (minutes("s"), schedules.get("s").skipped) == ([1, 4], 2)


def test_a_paused_schedule_runs_only_by_hand_and_makes_nothing_up(sqlite, tick, owner):
    owner.post("/api/schedules", {"name": "my job", "cron": "* * * * *", "task": ECHO, "missed": "all"})
    assert owner.post("/api/schedules/my job/pause").json()["nextRuns"] == []
    tick(minutes=5)
    run = owner.post("/api/schedules/my job/run")
    assert (
        run.status_code == 201 and owner.post("/api/schedules/my job/resume").json()["lastTaskId"] == run.json()["id"]
    )
    tick(minutes=1)
    assert minutes("my job") == [6]
    assert owner.patch("/api/schedules/my job", {"every": "2h"}).json()["cron"] is None
    assert owner.delete("/api/schedules/my job").status_code == 204 and not Schedule.objects.exists()


def test_saving_a_copy_that_was_read_before_a_run_does_not_repeat_it(sqlite, tick):
    stale = schedules.create(name="s", cron="* * * * *", task=ECHO)
    tick(minutes=1)
    stale.save()
    tick(seconds=1)
    assert minutes("s") == [1]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"cron": "* * * * * *"}, "cron"),
        ({"cron": "61 * * * *"}, "cron"),
        ({"cron": None}, "cron"),
        ({"every": 5}, "cron"),
        ({"cron": None, "every": 0.5}, "every"),
        ({"cron": None, "every": "often"}, "every"),
        ({"timezone": "../../etc/passwd"}, "timezone"),
        ({"name": "a/b"}, "name"),
        ({"task": {"type": "private"}}, "task.type"),
        ({"task": {"type": "add", "payload": {"a": 1}}}, "task.payload.b"),
        ({"task": {**ECHO, "idempotencyKey": "k"}}, "task.idempotencyKey"),
        ({"timezon": "UTC"}, "timezon"),
    ],
)
def test_a_bad_schedule_is_refused_by_field(sqlite, owner, change, field):
    answer = owner.post("/api/schedules", {"name": "s", "cron": "* * * * *", "task": ECHO, **change})
    assert (answer.status_code, list(answer.json()["fields"])) == (400, [field])


def test_schedules_are_private_to_their_tenant(sqlite, owner, outsider, operator):
    body = {"name": "s", "every": 60, "task": ECHO}
    path = f"/api/schedules/{owner.post('/api/schedules', body).json()['id']}"
    assert owner.post("/api/schedules", body).status_code == 409
    assert outsider.get("/api/schedules").json()["results"] == []
    for method, end in [("GET", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "/pause"), ("POST", "/run")]:
        assert outsider.request(method, path + end).status_code == 404
    assert outsider.post("/api/schedules", body).status_code == 201
    operator.patch(path, {"task": {"type": "private"}})
    assert (owner.get(path).status_code, owner.post(f"{path}/run").status_code) == (200, 403)


def test_schedules_are_no_way_around_a_tenants_limits(sqlite, settings):
    settings.TASKHUB_MAX_SCHEDULES = 3
    limited = Client.of_tenant("limited", rate="3/m")

    def create(name, **timing):
        return limited.post("/api/schedules", {"name": name, "task": ECHO, **timing}).status_code

    assert [create("a", every=30), create("b", every=30), create("c", cron="*/2 * * * *")] == [201, 400, 201]
    assert [create("d", cron="@daily"), create("e", cron="@daily")] == [201, 409]


def test_a_secret_argument_is_masked_and_survives_an_edit(sqlite, owner):
    task = {"type": "queues.login", "payload": {"user": "ann", "password": "hunter2"}}
    shown = owner.post("/api/schedules", {"name": "s", "every": 60, "task": task}).json()["task"]
    assert shown["payload"]["password"] == payloads.MASK
    owner.patch("/api/schedules/s", {"task": {**shown, "priority": 9}})
    owner.post("/api/schedules/s/run")
    assert (json.loads(Task.objects.get().payload), Task.objects.get().priority) == (task["payload"], 9)


def test_declared_schedules_follow_the_code_and_keep_their_pause(sqlite, leader, operator, monkeypatch):
    leadership = leader()

    def deploy(**crons):
        monkeypatch.setattr(declarations, "schedules", [])
        for name, cron in crons.items():
            schedule(name, "private", cron=cron)
        Declarer()(leadership)
        return {row.name: (row.cron, row.paused) for row in Schedule.objects.filter(declared=True)}

    schedules.create(name="by hand", every=60, task=ECHO)
    deploy(a="0 1 * * *", b="0 2 * * *")
    operator.post("/api/schedules/a/pause")
    assert operator.delete("/api/schedules/a").status_code == 409
    assert deploy(a="0 3 * * *") == {"a": ("0 3 * * *", True)} and schedules.get("by hand")
    with pytest.raises(InvalidInput, match="can never run"):
        deploy(a="0 6 30 2 *")


def test_two_dispatchers_fire_each_time_once_though_the_leader_is_killed_on_the_dot(cluster):
    env = {"TASKHUB_LEASE_SECONDS": "10", "TASKHUB_MODULES": DECLARING}
    dispatchers = [cluster.start("dispatcher", **env), cluster.start("dispatcher", **env)]
    assert wait_for(lambda: schedules.get("yearly echo"), "the declared schedule").declared
    schedules.create(name="s", every=1, task=ECHO)
    wait_for(lambda: len(fired("s")) >= 2, "two runs")
    leading = wait_for(leases.live_leader, "a leader").name
    boundary = schedules.get("s").next_run_at
    wait_for(lambda: clock.utcnow() >= boundary, "the next run's time")
    [leader] = [process for process in dispatchers if leading.endswith(f":{process.pid}")]
    leader.kill()
    killed_at = clock.utcnow()
    wait_for(lambda: fired("s")[-1] > killed_at + timedelta(seconds=3), "runs after the takeover")
    assert {later - earlier for earlier, later in pairwise(fired("s"))} == {timedelta(seconds=1)}


def test_a_schedule_waits_while_its_tenant_is_at_its_backlog_limit(sqlite, tick):
    Client.of_tenant("small", backlog=2).post("/api/schedules", {"name": "s", "cron": "* * * * *", "task": ECHO})
    for _ in range(4):
        tick(minutes=1)
    assert minutes("s") == [1, 2] and "limit of 2" in Schedule.objects.get().error


def test_schedules_that_are_due_together_share_their_tenants_room(sqlite, tick):
    small = Client.of_tenant("small", backlog=2)
    for name in "abcde":
        small.post("/api/schedules", {"name": name, "cron": "* * * * *", "task": ECHO})
    tick(minutes=1)
    assert (Task.objects.count(), Schedule.objects.exclude(error="").count()) == (2, 3)


def test_schedules_that_are_due_together_take_two_statements_each(database, tick):
    for number in range(50):
        schedules.create(name=f"s{number}", cron="* * * * *", task=ECHO)
    with CaptureQueriesContext(connection) as statements:
        tick(minutes=1)
    assert len(statements) < 2 * 50 + 20
    last_tasks = {f"schedule:{row.name}": row.last_task_id for row in Schedule.objects.all()}
    assert dict(Task.objects.values_list("actor", "id")) == last_tasks


def test_schedules_with_many_runs_to_make_up_lose_none(sqlite, time, leader):
    for name in "ab":
        schedules.create(name=name, every=1, task=ECHO, missed="all")
    leadership = leader()
    time.shift(150)
    while fire_due(leadership):
        pass
    assert fired("a") == fired("b") == [START + timedelta(seconds=n) for n in range(1, 151)]


def test_of_two_declared_schedules_with_one_name_the_second_is_reported(sqlite, leader, monkeypatch, caplog):
    monkeypatch.setattr(declarations, "schedules", [])
    for task in ("echo", "echo", "mark"):
        schedule("s", task, every=60)
    Declarer()(leader())
    assert json.loads(Schedule.objects.get().task)["type"] == "echo" and caplog.text.count("has that name") == 1
