"""The same scenarios on stock Celery (with Redis, whose chords are Celery's best) and on taskhub."""

import json
import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import environ
import pytest

from tests.adoption.hosts import Host
from tests.servers import Postgres, RabbitMQ, Redis, wait_for

RANDOM_CANVASES = os.environ.get("RANDOM_CANVASES", "12")
PARTICULARS = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+|\{.*'colour'.*\}")

# The rows of the table in docs/adopting.md that these scenarios see: what stock Celery gives, and what taskhub does.
DIFFERENT_OUTCOMES = {
    "state_of_an_ignored_result": ("PENDING", "SUCCESS"),
    "forget": ("PENDING", "SUCCESS"),
    "get_before_commit": ([2, 3], ["raised RuntimeError"] * 2),
    "steps_after_an_ignore": ("PENDING", "REVOKED"),
    "steps_after_an_expiry": ("PENDING", "REVOKED"),
}
# Lines of the journal that only taskhub has.
MORE_HOOKS = {
    "killed_process": {"after_return FAILURE", "on_failure WorkerLostError []"},
    "steps_after_an_expiry": {"errback TaskRevokedError None"},
}


class Run:
    def __init__(self, host):
        self.host = host
        if host.wheel:
            host.output("manage.py", "migrate", "--database", json.loads(host.env["HOST_SETTINGS"])["TASKHUB_DATABASE"])
            host.dispatcher()
        host.worker("-c", "4")
        self.outcomes = json.loads(host.output("-m", "scenarios", RANDOM_CANVASES))
        (host.folder / "outcomes.json").write_text(json.dumps(self.outcomes, indent=1))

    def tasks(self):
        """For each scenario and task: what was heard outside its runs, and then each run, in order."""
        lines = self.host.journal()
        scenarios = {line["id"]: line["scenario"] for line in reversed(lines) if line["scenario"]}
        found, running = defaultdict(lambda: defaultdict(lambda: [[]])), {}
        for line in lines:
            runs, run = found[scenarios.get(line["id"])][line["id"]], (line["id"], line["pid"])
            if line["what"] == "prerun":
                runs.append(running.setdefault(run, []))
            running.get(run, runs[0]).append(PARTICULARS.sub("…", line["what"]))
            if line["what"].startswith("postrun"):
                del running[run]
        return found

    def stories(self):
        """Only the order within one process is defined, so that is all that is kept."""
        return {
            name: sorted([sorted(outside), *sorted(runs)] for outside, *runs in tasks.values())
            for name, tasks in self.tasks().items()
        }


@pytest.fixture(scope="module")
def runs(stacks, wheel, tmp_path_factory):
    redis = stacks.server(Redis)
    postgres = environ.Env.db_url_config(stacks.server(Postgres).new_database())
    settings = {
        "stock": {"CELERY_BROKER_URL": redis.new_vhost(), "CELERY_RESULT_BACKEND": redis.new_vhost()},
        "sqlite-redis": {"CELERY_BROKER_URL": redis.new_vhost(), "TASKHUB_DATABASE": "default"},
        "postgres-rabbitmq-own-backend": {
            "CELERY_BROKER_URL": stacks.server(RabbitMQ).new_vhost(),
            "CELERY_RESULT_BACKEND": redis.new_vhost(),
            "DATABASES": {"jobs": postgres},
            "TASKHUB_DATABASE": "jobs",
        },
    }
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        hosts = [
            stack.enter_context(Host(tmp_path_factory.mktemp(name), None if name == "stock" else wheel, **values))
            for name, values in settings.items()
        ]
        yield dict(zip(settings, threads.map(Run, hosts), strict=True))


@pytest.fixture(params=["sqlite-redis", "postgres-rabbitmq-own-backend"])
def adopted(request, runs):
    return runs[request.param]


def test_results_and_states_agree(runs, adopted):
    stock = runs["stock"].outcomes
    assert len(stock) > 80
    assert {name: seen for name, seen in stock.items() if "traceback" in str(seen)} == {}
    assert {name: (seen, adopted.outcomes[name]) for name, seen in stock.items() if seen != adopted.outcomes[name]} == (
        DIFFERENT_OUTCOMES
    )


def test_hooks_and_signals_come_in_the_same_order(runs, adopted):
    def differences():
        stock, ours = runs["stock"].stories(), adopted.stories()
        for name, more in MORE_HOOKS.items():
            ((outside, *ran),) = ours[name]
            assert more <= set(outside)
            ours[name] = [[[line for line in outside if line not in more], *ran]]
        # At a hard time limit, stock Celery may report the failure twice.
        assert set(ours["hard_time_limit"][0][0]) == set(stock["hard_time_limit"][0][0])
        for name in ("hard_time_limit", "rollback", "get_before_commit"):  # the next test has the others
            del stock[name], ours[name]
        return {name: (stock.get(name), ours.get(name)) for name in stock | ours if stock.get(name) != ours.get(name)}

    with suppress(AssertionError):  # hooks run after a result can be seen
        wait_for(lambda: not differences(), "the last hooks", 20)
    assert differences() == {}


def test_a_send_that_is_rolled_back_runs_only_on_stock_celery(runs, adopted):
    def ran(run):
        return sum(len(runs) - 1 for runs in run.stories()["rollback"])

    assert (ran(runs["stock"]), ran(adopted)) == (2, 1)


def test_every_task_of_every_scenario_has_a_row_written_by_the_wheel(adopted):
    source, rows = adopted.host.evaluate(
        "import taskhub.models as m; answer = m.__file__, list(m.Task.objects.values_list('id', flat=True))"
    )
    assert source.startswith(str(adopted.host.wheel))
    tasks = adopted.tasks()
    for name in adopted.outcomes:
        started = {task_id for task_id, runs in tasks[name].items() if len(runs) > 1}
        assert tasks[name].keys() & set(rows) and started <= set(rows), name


def test_no_workflow_is_left_half_done(adopted):
    code = (
        "from taskhub.models import Task; from taskhub.models.workflows import Chord, Step\n"
        "steps = Step.objects.filter(error=None).exclude(task_id__in=Task.objects.values('id'))\n"
        "answer = list(steps.values_list('type', flat=True)), Chord.objects.filter(missing__gt=0).count()"
    )
    wait_for(lambda: adopted.host.evaluate(code) == [[], 0], "every step to end or be skipped")


def test_the_hosts_own_backend_still_gets_every_result(runs):
    run = runs["postgres-rabbitmq-own-backend"]
    ids = [next(iter(run.tasks()[name])) for name in ("delay", "failure", "revoke", "killed_process")]
    keys = [f"celery-task-meta-{task_id}" for task_id in ids]
    stored = run.host.evaluate(f"answer = [json.loads(value) for value in shop.app.backend.client.mget({keys})]")
    assert [meta["status"] for meta in stored] == ["SUCCESS", "FAILURE", "REVOKED", "FAILURE"]
    assert stored[0]["result"] == 3
