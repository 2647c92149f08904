"""The built-in types beside other people's code."""

import subprocess
import sys

from taskhub.celery import submissions
from taskhub.store import transitions
from tests.builtin.receivers import web_server
from tests.servers import Process, wait_for

HOST = """
import os, django, environ, taskhub
from pathlib import Path
from celery import Celery
from django.conf import settings

settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "taskhub"],
    DATABASES={"default": {**environ.Env().db("TASKHUB_DATABASE_URL"), "OPTIONS": {"transaction_mode": "IMMEDIATE"}}},
    TASKHUB_WEBHOOK_ALLOW=["127.0.0.1"],
)
app = Celery("host", broker="filesystem://")
taskhub.install(app)
django.setup()

from taskhub.broker import filesystem
app.conf.broker_transport = filesystem.TRANSPORT
app.conf.broker_transport_options = filesystem.options(Path(os.environ["TASKHUB_HOME"], "broker"))
app.conf.task_default_queue = "default"

@app.task(name="echo")
def echo():
    return sorted({"email", "report", "notification"} & set(app.tasks))
"""


def test_a_host_project_calls_back_and_has_no_public_types(stacks):
    with stacks.cluster("embedded") as cluster, web_server() as web:
        (cluster.folder / "host.py").write_text(HOST)
        worker = [sys.executable, "-m", "celery", "-A", "host", "worker", "-c", "1"]
        cluster.processes.append(Process(worker, cluster.folder / "host.log", env=cluster.env, cwd=cluster.folder))
        cluster.dispatcher()
        url = web.url()
        transitions.submit([submissions.prepare({"type": "echo", "callbackUrl": url}, "default")])
        [request] = wait_for(lambda: web.requests[url], "the callback")
        assert b'"result":[]' in request.body


def test_a_deployments_own_type_takes_the_place_of_a_built_in_one(sqlite):
    (sqlite.folder / "own.py").write_text("import taskhub\n@taskhub.task(name='report')\ndef report(): pass\n")
    script = (
        "import tasks  # with Django not yet set up, as in a script\n"
        "import taskhub.standalone; taskhub.standalone.setup(); from taskhub.celery import types\n"
        "print(*(types.known()[name].task.__module__ for name in ('report', 'email')))"
    )
    env = sqlite.env | {"TASKHUB_MODULES": "own"}
    shown = subprocess.run([sys.executable, "-c", script], env=env, cwd=sqlite.folder, capture_output=True, text=True)
    assert (shown.stdout, shown.stderr) == ("own taskhub.builtin.types\n", "")
