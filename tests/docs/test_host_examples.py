"""Adds the examples of the pages for Django projects to what `django-admin startproject` makes, and runs them."""

import json
import re
import shutil
import sys
from textwrap import dedent

import django
import pytest
from django.core.management import call_command
from django.db import connection

from taskhub.models import Task
from tests.harness.cluster import ROOT, Cluster
from tests.harness.manual import add_to_file, install_commands, only_block, run, run_commands, save_files, start
from tests.servers import Redis, wait_for

ADOPTING, DJANGO_TASKS, TESTING = "docs/adopting.md", "docs/django-tasks.md", "docs/testing.md"

# What each page takes its reader to have already.
ON_STOCK_CELERY = {
    "proj/__init__.py": "from proj.celery import app\n",
    "proj/celery.py": """
        import os
        from celery import Celery

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "proj.settings")
        app = Celery("proj")
        app.config_from_object("django.conf:settings", namespace="CELERY")
        app.autodiscover_tasks()
    """,
    "proj/settings.py": "INSTALLED_APPS += ['shop']\nCELERY_WORKER_CONCURRENCY = 1\n",
    "shop/tasks.py": """
        from celery import shared_task

        @shared_task
        def divide(a, b):
            with open("divided", "a") as file:
                print(a, b, file=file)
            return a / b
    """,
}
SIGNING_UP = {
    "proj/settings.py": "INSTALLED_APPS += ['accounts']\n",
    "proj/urls.py": """
        from django.http import HttpResponse
        from accounts.tasks import send_welcome

        urlpatterns += [path("signup", lambda request: HttpResponse(send_welcome.delay(request.POST["email"]).id))]
    """,
    "accounts/__init__.py": "",
    "accounts/tasks.py": """
        from celery import shared_task
        from django.core.mail import send_mail

        @shared_task
        def send_welcome(to):
            send_mail("Welcome", "", None, [to])
            remind.apply_async([to], countdown=86_400)

        @shared_task
        def remind(to):
            send_mail("Reminder", "", None, [to])
    """,
}
EMBEDDED_BROKER = """
from pathlib import Path
from taskhub.broker import filesystem

app.conf.broker_transport = filesystem.TRANSPORT
app.conf.broker_transport_options = filesystem.options(Path("broker").resolve())
app.conf.worker_concurrency = 1
"""


@pytest.fixture
def project(stacks, tmp_path):
    """A new Django project, whose database this process reads too."""
    call_command("startproject", "proj", tmp_path)
    project = Cluster(tmp_path, f"sqlite:///{tmp_path}/db.sqlite3")
    project.env = {name: value for name, value in project.env.items() if not name.startswith("TASKHUB_")}
    add_to_file(project, "shop/__init__.py", "")
    install_commands(project)
    project.activate()
    yield project
    project.close()
    connection.close()


def add_files(project, files):
    for name, text in files.items():
        add_to_file(project, name, dedent(text).rstrip(" "))


def replace(project, name, old, new):
    path = project.folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def evaluate(project, code):
    """Run code in the project, and return what it leaves in `answer`."""
    code = f"{dedent(code)}\nimport json; print(json.dumps(answer))"
    return json.loads(run(project, sys.executable, "manage.py", "shell", "-v", "0", "-c", f"exec({code!r}, {{}})"))


def test_a_celery_project_moves_over_and_back_as_the_page_on_adopting_says(project, stacks, tmp_path_factory):
    add_files(project, ON_STOCK_CELERY)
    add_to_file(project, "proj/settings.py", f"CELERY_BROKER_URL = {stacks.server(Redis).new_vhost()!r}\n")
    evaluate(project, "from shop.tasks import divide; answer = divide.delay(9, 3).id")
    old_release = shutil.copytree(project.folder, tmp_path_factory.mktemp("old"), dirs_exist_ok=True)

    page = (ROOT / ADOPTING).read_text()
    assert save_files(project, ADOPTING) == []
    options = re.search(r"W001.*`OPTIONS = (.*)`", page)[1]  # or making the users below could meet a worker's lock
    add_to_file(project, "proj/settings.py", f"DATABASES['default']['OPTIONS'] = {options}\n")
    run_commands(project, only_block(ADOPTING, "sh"))
    quotient, failing, statuses = evaluate(
        project,
        """
        from django.contrib.auth.models import Permission, User
        from django.db import transaction
        from django.test import Client
        from shop.tasks import divide

        with transaction.atomic():
            divide.delay(5, 5)
            transaction.set_rollback(True)
        result, failing = divide.delay(6, 3), divide.delay(1, 0)

        staff = User.objects.create_user("staff", is_staff=True)
        staff.user_permissions.add(Permission.objects.get(codename="operate"))
        statuses = {}
        for user in (User.objects.create_superuser("root"), staff, User.objects.create_user("customer")):
            (client := Client(headers={"Host": "localhost"})).force_login(user)
            paths = ["/ops/jobs/", f"/ops/jobs/api/tasks/{result.id}", "/admin/taskhub/task/"]
            statuses[user.username] = [client.get(path).status_code for path in paths]
        answer = result.get(timeout=60), failing.id, statuses
        """,
    )
    dead = project.wait(failing)
    assert (quotient, dead.status, dead.attempts, Task.objects.count()) == (2, "dead", 1, 2)
    assert statuses == {"root": [200, 200, 200], "staff": [200, 200, 403], "customer": [403, 403, 302]}

    project.close()
    start(project, "celery -A proj worker", old_release)
    assert wait_for((old_release / "divided").read_text, "the old release's task") == "9 3\n"
    assert (project.folder / "divided").read_text() == "6 3\n1 0\n"

    way_back = page.partition("## The way back")[2].partition("\n## ")[0]
    stats, unmigrate = re.findall(r"`(manage\.py [^`]+)`", way_back)
    counts = dict(zip(*map(str.split, run(project, sys.executable, *stats.split()).splitlines()[:2]), strict=True))
    assert [counts[status] for status in ("SCHEDULED", "QUEUED", "RUNNING", "RETRYING", "DEAD")] == [*"00001"]
    run(project, sys.executable, *unmigrate.split())
    tables = connection.introspection.table_names()
    assert "auth_user" in tables and not [table for table in tables if table.startswith("taskhub")]


def test_a_project_without_celery_runs_djangos_tasks_as_their_page_says(project):
    add_to_file(project, "proj/settings.py", "INSTALLED_APPS += ['shop']\n")
    assert save_files(project, DJANGO_TASKS) == []
    replace(project, "proj/__init__.py", "amqp://user:password@host/", "filesystem://")
    add_to_file(project, "proj/__init__.py", EMBEDDED_BROKER)
    if django.VERSION < (6, 0):  # as the examples' comments say
        replace(project, "proj/settings.py", '["taskhub"]  # and "django_tasks",', '["taskhub", "django_tasks"]  #')
        replace(project, "shop/tasks.py", "from django.tasks import task  # with the backport: ", "")

    run_commands(project, only_block(DJANGO_TASKS, "sh"))
    started, syncing = evaluate(
        project,
        """
        import json
        from shop import tasks, views

        answer = json.loads(views.start(None).content)["id"], tasks.sync_customer.enqueue(7).id
        """,
    )
    rows = [project.wait(started), project.wait(syncing)]
    assert [(row.type, row.status, row.priority, row.max_retries) for row in rows] == [
        ("shop.tasks.total", "succeeded", 8, 0),
        ("shop.tasks.sync_customer", "succeeded", 5, 5),
    ]
    assert evaluate(project, f"from shop import views; answer = views.look(None, {started!r}).text") == '{"total": 3}'


def test_the_test_case_on_the_page_on_testing_passes_with_no_broker(project):
    add_files(project, ON_STOCK_CELERY | {"proj/settings.py": "CELERY_BROKER_URL = 'memory://'\n"})
    add_files(project, SIGNING_UP)
    save_files(project, ADOPTING)
    save_files(project, TESTING)
    assert "Ran 1 test" in run(project, "sh", "-c", "python manage.py test accounts 2>&1")
