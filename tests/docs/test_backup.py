"""Runs the dump and the restore of docs/operations.md, outside their container."""

import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from django.db import connection

from taskhub.models import Task
from taskhub.store import transitions
from taskhub.store.records import NewTask
from tests.harness.cluster import ROOT
from tests.harness.stacks import require


def run_documented(program, cluster):
    require(not shutil.which(program) and f"{program} is missing. Install it with `apt-get install mariadb-client`.")
    page, url = (ROOT / "docs/operations.md").read_text(), urlsplit(cluster.database_url)
    inside, redirect = re.search(rf"sh -c '({program} [^']*)'(.*)", page).groups()
    login = f"--no-defaults -h{url.hostname} -P{url.port} -u{url.username} -p{url.password}"
    inside = inside.replace("taskhub", url.path[1:]).replace('-uroot -p"$MYSQL_ROOT_PASSWORD"', login)
    assert inside.count(login) == len(re.findall(r"\bmysql", inside))  # none may fall back on the machine's own server
    command = f"sh -c '{inside}'{redirect}"
    connection.close()
    subprocess.run(["sh", "-c", command], cwd=cluster.folder, check=True, timeout=120)


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_a_restore_brings_back_the_tasks_and_leaves_nothing_of_a_later_release(database):
    transitions.submit([NewTask("reverse", '{"text":"é \\\\ 😀"}', "default", body=bytes(range(256)))])
    tasks, tables = list(Task.objects.values()), connection.introspection.table_names()
    assert len(tasks) == 1
    run_documented("mysqldump", database)

    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM taskhub_task")
        cursor.execute("CREATE TABLE taskhub_later (id int PRIMARY KEY)")
    run_documented("mysql", database)

    assert list(Task.objects.values()) == tasks
    assert connection.introspection.table_names() == tables
