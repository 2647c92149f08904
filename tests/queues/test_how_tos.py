"""Runs the examples of the how-to pages, in order, against real processes.

Python that starts with `# tasks.py` makes up that module, and other Python runs as a script. In a console block, each
`$` line must succeed, and print the lines that follow it, where `...` stands for anything.
"""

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

SETUP = "import taskhub.standalone\ntaskhub.standalone.setup()\n"


def run(cluster, *argv):
    done = subprocess.run(argv, env=cluster.env, cwd=cluster.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{argv[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def check_console(cluster, block):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.fullmatch(r"(.*?\n(?: .*\n)*)((?s:.*))", example).groups()
        wait_for(lambda: not Outbox.objects.exists(), "the outbox to empty")
        shell = f'taskhub() {{ {shlex.quote(sys.executable)} -m taskhub "$@"; }}\n{command}'
        printed = [" ".join(line.split()) for line in run(cluster, "sh", "-c", shell).splitlines()]
        for line in expected.splitlines():
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{command}: {line!r} is not in {printed}"


@pytest.mark.parametrize(
    ("page", "cluster", "declared"),
    [
        ("dead-letters", "embedded", lambda: True),
        ("schedules", "embedded", lambda: Schedule.objects.count() == 2),
        ("messages", "mysql", lambda: Subscription.objects.get().bound),
    ],
    indirect=["cluster"],
    ids=["dead-letters", "schedules", "messages"],
)
def test_the_examples_work(page, cluster, declared):
    require(not shutil.which("curl") and "curl is missing. Install it with `apt-get install curl`.")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / f"{page}.md").read_text(), re.MULTILINE | re.DOTALL)
    module = [block for block in blocks if block[1].startswith("# tasks.py")]
    (cluster.folder / "tasks.py").write_text("\n".join(text for _, text in module))
    cluster.env["TASKHUB_MODULES"] = "tasks"
    cluster.run()
    cluster.env |= {"TASKHUB_URL": cluster.api().url, "TASKHUB_API_KEY": tenants.create_key(role="operator")}
    wait_for(declared, "what the module declares")
    for language, text in (block for block in blocks if block not in module):
        if language == "python":
            run(cluster, sys.executable, "-c", SETUP + text)
        else:
            check_console(cluster, text)
