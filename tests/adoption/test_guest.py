"""taskhub in a host project: its workers, its schedulers, its URLs and its settings."""

import json
import re
from importlib.util import find_spec

import pytest

from tests.adoption.hosts import Host
from tests.servers import Redis, wait_for

WAL = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}


@pytest.fixture
def adopt(stacks, wheel, tmp_path):
    hosts = []

    def adopt(migrate=True, **settings):
        broker = stacks.server(Redis).new_vhost() if migrate else "memory://"
        hosts.append(host := Host(tmp_path, wheel, **{"CELERY_BROKER_URL": broker, **settings}))
        if migrate:
            host.output("manage.py", "migrate")
        return host

    yield adopt
    for host in hosts:
        host.__exit__()


def test_a_plain_worker_says_what_is_amiss_and_names_tasks_in_its_log(adopt):
    host = adopt(TASKHUB_LEASE_SECONDS=10)
    worker = host.worker("--pool", "threads", "-c", "2", "-n", "plain@host", app="shop.celery:back_office")
    assert re.search(r"time limits \(those of .*tasks\.stuck.* are not enforced", worker.log.read_text())
    wait_for(lambda: "No dispatcher is running" in worker.log.read_text(), "the warning")
    host.dispatcher()
    task_id, value = host.evaluate(
        "from celery import chord\n"
        "result = chord([tasks.add.s(i, 1) for i in range(4)], tasks.total.s()).delay()\n"
        "answer = result.id, result.get(timeout=60)"
    )
    assert value == 10
    assert host.evaluate("answer = tasks.audit.delay(7).get(timeout=60)") == 7  # which only the second app knows
    wait_for(lambda: f": 10 task={task_id} attempt=1 worker=plain@host" in worker.log.read_text(), "the log line")


def test_max_tasks_per_child_counts_tasks_and_a_plain_flower_can_revoke(adopt):
    host = adopt()
    host.dispatcher()
    host.worker("-c", "1", "--max-tasks-per-child", "10")
    most, states = host.evaluate(
        "import collections, celery, time\n"
        "pids = [result.get(timeout=90) for result in tasks.pid.delay_many([()] * 60)]\n"
        "waiting, running = tasks.add.apply_async((1, 1), countdown=3600), tasks.progress.delay('never')\n"
        "while running.state != 'STARTED': time.sleep(0.05)\n"
        "flower = celery.Celery(broker=shop.app.conf.broker_url, set_as_current=False)\n"
        "flower.control.revoke(waiting.id), flower.control.revoke(running.id, terminate=True)\n"
        "states = [type(result.get(timeout=60, propagate=False)).__name__ for result in (waiting, running)]\n"
        "answer = max(collections.Counter(pids).values()), states"
    )
    assert (most, states) == (10, ["TaskRevokedError"] * 2)


@pytest.mark.parametrize("scheduler", ["celery.beat:Scheduler", "django_celery_beat.schedulers:DatabaseScheduler"])
def test_beat_writes_rows(adopt, scheduler):
    package = scheduler.partition(".")[0]
    if not find_spec(package):
        pytest.skip(f"{package} does not support this Django.")
    schedule = {"sum": {"task": "tasks.add", "schedule": 0.5, "args": [1, 2], "options": {"queue": "mail"}}}
    host = adopt(CELERY_BEAT_SCHEDULE=schedule, INSTALLED_APPS=[package] if package != "celery" else [], USE_TZ=True)
    host.start("-m", "celery", "-A", "shop", "beat", "-S", scheduler)
    wait_for(lambda: any(line["what"] == "published" for line in host.journal()), "beat to send")
    first = "from taskhub.models import Task; answer = Task.objects.values_list('queue', 'payload').first()"
    assert host.evaluate(first) == ["mail", '{"x":1,"y":2}']


def test_the_urls_mount_under_a_prefix_and_the_hosts_drf_defaults_do_not_open_them(adopt):
    answers = adopt().evaluate(
        "from django.test import Client; from taskhub.store import tenants\n"
        "path = f'/ops/jobs/api/tasks/{tasks.pickled.delay({1}).id}'\n"
        "import pickle; pickle.loads = pickle.load = None\n"
        "keys = [{}, {'Authorization': 'Bearer ' + tenants.create_key()}]\n"
        "answer = [Client().get(path + more, headers=key).json() for key in keys for more in ('', '/workflow')]"
    )
    assert [answer.get("status") for answer in answers] == [401, 401, "queued", None]
    assert answers[2]["payload"] == {"value": [1]}


def test_priorities_keep_their_order_on_redis_and_external_queues_get_plain_messages(adopt):
    priorities, message = adopt(TASKHUB_EXTERNAL_QUEUES="reports").evaluate(
        "from taskhub.models import Task\n"
        "for priority in (None, 0, 3, 9): tasks.add.apply_async((1, 1), priority=priority)\n"
        "shop.app.send_task('other.service', [1], queue='reports')\n"
        "message = shop.app.connection().SimpleQueue('reports').get(timeout=30)\n"
        "answer = list(Task.objects.order_by('id').values_list('priority', flat=True)), message.headers['task']"
    )
    assert (priorities, message) == ([10, 10, 7, 1], "other.service")


def test_a_task_without_a_priority_ranks_lowest_where_rabbitmq_queues_have_priorities(adopt):
    priorities = adopt(CELERY_BROKER_URL="memory://", CELERY_TASK_QUEUE_MAX_PRIORITY=9).evaluate(
        "from taskhub.models import Task\n"
        "for priority in (None, 3, None, None): tasks.add.apply_async((1, 1), priority=priority)\n"
        "answer = list(Task.objects.order_by('id').values_list('priority', flat=True))"
    )
    assert priorities == [0, 3, 0, 0]


def test_opentelemetry_links_a_run_to_its_send(adopt, tmp_path):
    host = adopt()
    (tmp_path / "sitecustomize.py").write_text(
        "from opentelemetry.instrumentation.celery import CeleryInstrumentor\n"
        "from opentelemetry.sdk.trace import TracerProvider, export\n"
        f"spans = open({str(tmp_path / 'spans')!r}, 'a')\n"
        "exporter = export.ConsoleSpanExporter(out=spans, formatter=lambda span: span.to_json(None) + '\\n')\n"
        "(provider := TracerProvider()).add_span_processor(export.SimpleSpanProcessor(exporter))\n"
        "CeleryInstrumentor().instrument(tracer_provider=provider)\n"
    )
    host.dispatcher()
    host.env["PYTHONPATH"] += f":{tmp_path}"
    host.worker("-c", "1")
    assert host.evaluate("answer = (tasks.add.s(1, 1) | tasks.echo.s()).delay().get(timeout=60)") == [[2], {}]
    wait_for(lambda: (tmp_path / "spans").read_text().count("\n") == 4, "the spans")
    spans = {span["name"]: span for span in map(json.loads, (tmp_path / "spans").read_text().splitlines())}
    names = ["apply_async/tasks.add", "run/tasks.add", "apply_async/tasks.echo", "run/tasks.echo"]
    assert [spans[name]["parent_id"] for name in names[1:]] == [
        spans[name]["context"]["span_id"] for name in names[:-1]
    ]


def test_eager_tasks_need_no_database(adopt):
    host = adopt(migrate=False, CELERY_TASK_ALWAYS_EAGER=True, DATABASES={"default": {}})
    assert host.evaluate(
        "from celery import chord\n"
        "tasks.gate('eager-1').touch(), tasks.gate('eager-2').touch()\n"
        "results = [tasks.progress.delay('eager'), chord([tasks.add.s(1, 1)], tasks.total.s())()]\n"
        "results.append(tasks.flaky.delay(1))\n"
        "answer = [result.get() for result in results]"
    ) == ["done", 2, 1]


def test_system_checks_name_what_cannot_be_kept(adopt):
    def found(**settings):
        return sorted(
            set(re.findall(r"taskhub\.([EW]\d+)", adopt(False, **settings).call("manage.py", "check").stderr))
        )

    assert found(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "OPTIONS": WAL}}) == []
    assert found(TASKHUB_DATABASE="missing") == ["E001"]
    unfit = {"ENGINE": "django.db.backends.postgresql", "AUTOCOMMIT": False, "OPTIONS": {"isolation_level": 4}}
    assert found(DATABASES={"jobs": unfit}, TASKHUB_DATABASE="jobs") == ["E004", "E005"]
    celery = {"CELERY_TASK_PROTOCOL": 1, "CELERY_TASK_QUEUE_MAX_PRIORITY": 99, "CELERY_TASK_ACKS_ON_FAILURE": False}
    assert found(**celery) == ["E007", "W001", "W003", "W004"]
