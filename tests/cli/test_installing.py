"""Installed as a user would: into a clean environment, outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.cli.dev import FIVE_LINES, Dev
from tests.harness.cluster import ROOT
from tests.harness.stacks import require

UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def wheel(source):
    run(*UV, "build", "--wheel", source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    require(None if shutil.which("git") else "git is not installed; get it from your system's packages")
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=no")
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "All"]):
        run(*git, *step)
    return f"git+file://{source}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_dev_runs_a_five_line_tasks_file(folder, tmp_path_factory, package):
    source, environment = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("environment")
    shutil.copytree(ROOT / "taskhub", source / "taskhub")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(*UV, "venv", "--python", sys.executable, environment)
    run(*UV, "pip", "install", "--python", environment, "--constraint", ROOT / "requirements.txt", package(source))
    shutil.rmtree(source)
    del folder.env["PYTHONPATH"]
    (folder.folder / "tasks.py").write_text(FIVE_LINES)

    dev = Dev(folder, "--no-flower", program=[environment / "bin" / "taskhub"])
    assert dev.follow_the_curl_line()["result"] == 3
    script = "from tasks import add; print(add.delay(1, 2).get(timeout=60))"
    assert folder.call("-c", script, program=[environment / "bin" / "python"]).stdout == "3\n"
