"""Who runs, and how each is started. All get two worker processes, a flush per commit and publisher confirms."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.servers import MySQL, Postgres

PEERS_ENVIRONMENT = Path(__file__).parent / ".venv"
PROCESSES = 2


@dataclass(frozen=True)
class Contender:
    """Commands are arguments to `python`. They and `env` may hold {app}, {database}, {broker}, {folder} and {port}."""

    name: str
    app: str  # a module of benchmarks.apps
    measures: Sequence[str]
    migrate: str
    workers: Sequence[str] = ()
    backlog: int = 0  # tasks to drain: some seconds' worth
    has_bulk: bool = False
    database: type[MySQL | Postgres] = MySQL
    python: Path = PEERS_ENVIRONMENT / "bin/python"
    env: Mapping[str, str] = field(default_factory=dict)
    setup: str = ""  # what the client calls first
    services: Sequence[str] = ()  # run all the time, also while tasks are submitted
    serve: str = ""
    create_key: str = ""


def on_django(apps: str) -> dict[str, str]:
    return {"DJANGO_SETTINGS_MODULE": "benchmarks.apps.settings", "BENCH_DJANGO_APPS": apps}


TASKHUB = Contender(
    "taskhub",
    "with_taskhub",
    ("drain", "submit", "bulk", "pickup", "http", "http-bulk"),
    migrate="-m taskhub migrate",
    workers=[f"-m taskhub worker -c {PROCESSES}"],
    backlog=12_000,
    has_bulk=True,
    python=Path(sys.executable),
    env={
        "TASKHUB_DATABASE_URL": "{database}",
        "TASKHUB_BROKER_URL": "{broker}",
        "TASKHUB_HOME": "{folder}/home",
        "TASKHUB_MODULES": "{app}",
        "TASKHUB_IP_RATE": "100000000/m",  # counted, never reached
        "WEB_CONCURRENCY": str(PROCESSES),
    },
    setup="taskhub.standalone:setup",
    services=["-m taskhub dispatcher"],
    serve="-m taskhub serve --bind 127.0.0.1:{port}",
    create_key="-m taskhub key create --tenant default",
)
UNBUNDLED = replace(
    TASKHUB,
    name="taskhub-unbundled",
    measures=("drain",),
    backlog=2_500,
    env={**TASKHUB.env, "TASKHUB_BUNDLE_SECONDS": "0"},
)
REPEATABLE = replace(
    TASKHUB,
    name="taskhub-repeatable",
    measures=("drain",),
    backlog=80_000,
    env={**TASKHUB.env, "BENCH_REPEATABLE": "1"},
)
OURS = (TASKHUB, UNBUNDLED, REPEATABLE)

CELERY = Contender(
    "celery",
    "with_celery",
    ("drain", "submit", "pickup"),
    migrate="-m django migrate",
    workers=[f"-m celery -A {{app}} worker -c {PROCESSES} --without-gossip --without-mingle --without-heartbeat"],
    backlog=2_000,
    env=on_django("django_celery_results"),
    setup="django:setup",
)
PLAIN_DJANGO = Contender(
    "plain-django",
    "plain_django.api",
    ("http",),
    migrate="-m django migrate --run-syncdb",
    env=on_django("rest_framework benchmarks.apps.plain_django"),
    setup="django:setup",
    # Without --reuse-port, one process often takes all the connections.
    serve=f"-m gunicorn -b 127.0.0.1:{{port}} -w {PROCESSES} --threads 8 --reuse-port"
    " django.core.wsgi:get_wsgi_application()",
)
DRAMATIQ = Contender(
    "django-dramatiq",
    "with_dramatiq",
    ("drain", "submit", "pickup"),
    migrate="-m django migrate",
    workers=[f"-m dramatiq django_dramatiq.setup {{app}} --processes {PROCESSES} --threads 4"],
    backlog=2_000,
    env=on_django("django_dramatiq"),
    setup="django:setup",
)
DJANGO_TASKS = Contender(
    "django-tasks-db",
    "with_django_tasks",
    ("drain", "submit", "pickup"),
    migrate="-m django migrate",
    workers=["-m django db_worker --no-startup-delay --interval 0.1 --verbosity 0"] * PROCESSES,
    backlog=2_500,
    env=on_django("django_tasks django_tasks_db"),
    setup="django:setup",
)
PROCRASTINATE = Contender(
    "procrastinate",
    "with_procrastinate",
    ("drain", "submit", "bulk", "pickup"),
    migrate="-m procrastinate schema --apply",
    workers=["-m procrastinate --log-level warning worker --concurrency 4"] * PROCESSES,
    backlog=3_500,
    has_bulk=True,
    database=Postgres,
    env={"PROCRASTINATE_APP": "{app}.app"},
    setup="{app}:connect",
)
PGQUEUER = Contender(
    "pgqueuer",
    "with_pgqueuer",
    ("drain", "submit", "bulk", "pickup"),
    migrate="-m pgqueuer --pg-dsn {database} install",
    workers=["-m {app}"] * PROCESSES,
    backlog=25_000,
    has_bulk=True,
    database=Postgres,
)
PGQUEUER_TUNED = replace(
    PGQUEUER,
    name="pgqueuer-tuned",
    measures=("drain",),
    workers=["-m {app} 1000"] * PROCESSES,  # the best batch size of 100, 250, 500, 1,000, 2,500 and 5,000
    backlog=80_000,
)
PEERS = (CELERY, PLAIN_DJANGO, DRAMATIQ, DJANGO_TASKS, PROCRASTINATE, PGQUEUER, PGQUEUER_TUNED)
