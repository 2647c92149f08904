"""Runs the manual's examples, in order, against real processes. docs/development.md says which blocks run."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from taskhub.models import Outbox
from taskhub.models.messages import Subscription
from taskhub.models.schedules import Schedule
from taskhub.store import tenants
from tests.harness.cluster import ROOT
from tests.harness.stacks import require
from tests.servers import wait_for

embedded = pytest.mark.parametrize("cluster", ["embedded"], indirect=True)


def run(cluster, *argv):
    done = subprocess.run(argv, env=cluster.env, cwd=cluster.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{argv[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def check_console(cluster, block):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.fullmatch(r"(.*?\n(?: .*\n)*)((?s:.*))", example).groups()
        wait_for(lambda: not Outbox.objects.exists(), "the outbox to empty")
        if variable := re.match(r"(\w+)=", command):  # each line has its own shell, so carry the value over
            cluster.env[variable[1]] = run(cluster, "sh", "-ec", f'{command}printf %s "${variable[1]}"')
            continue
        printed = [" ".join(line.split()) for line in run(cluster, "sh", "-c", command).splitlines()]
        for line in expected.splitlines():
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{command}: {line!r} is not in {printed}"


def install_command(cluster):
    program = cluster.folder / "bin" / "taskhub"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m taskhub "$@"\n')
    program.chmod(0o755)
    cluster.env["PATH"] = f"{program.parent}:{cluster.env['PATH']}"


def follow(cluster, *pages, types="", declared=lambda: True):
    require(not shutil.which("curl") and "curl is missing. Install it with `apt-get install curl`.")
    module, examples = [types], []
    for page in pages:
        blocks = re.findall(r"^```(python|console)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        module += [text for _, text in blocks if text.startswith("# tasks.py")]
        steps = [(language, text) for language, text in blocks if text not in module]
        assert steps, f"{page} has no example to run."
        examples += steps
    (cluster.folder / "tasks.py").write_text("\n".join(module))
    install_command(cluster)
    cluster.env["TASKHUB_MODULES"] = "tasks"
    cluster.run()
    url = cluster.api(WEB_CONCURRENCY="1").url
    cluster.env |= {"TASKHUB_URL": url, "TASKHUB_API_KEY": tenants.create_key(role="operator")}
    wait_for(declared, "what the module declares")
    for language, text in examples:
        if language == "python":
            run(cluster, sys.executable, "-c", text)
        else:
            check_console(cluster, text)


@embedded
@pytest.mark.parametrize("page", ["README.md", "docs/tasks.md", "docs/dead-letters.md"])
def test_a_page_with_its_own_types(cluster, page):
    follow(cluster, page)


@embedded
def test_the_pages_that_use_the_sample_types(cluster):
    pages = [f"docs/{name}.md" for name in ("http", "cli", "builtin", "tenants", "workflows")]
    follow(cluster, *pages, types=(ROOT / "tasks" / "samples.py").read_text())


@embedded
def test_schedules(cluster):
    follow(cluster, "docs/schedules.md", declared=lambda: Schedule.objects.count() == 2)


def test_messages(rabbitmq):
    follow(rabbitmq, "docs/messages.md", declared=lambda: Subscription.objects.get().bound)
