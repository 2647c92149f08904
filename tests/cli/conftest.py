import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from taskhub.cli import main
from tests.harness.cluster import Cluster


class Cli:
    """The command, in this process."""

    def __init__(self, **env):
        self.env = env

    def __call__(self, *arguments, code=0, input=None):
        result = CliRunner().invoke(main, arguments, input, self.env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, "--json", **options).stdout.splitlines()]

    def json(self, *arguments, **options):
        (value,) = self.lines(*arguments, **options)
        return value

    def results(self, *arguments):
        return self.json(*arguments)["results"]

    def over_http(self, url, *role):
        return Cli(TASKHUB_URL=url, TASKHUB_API_KEY=self("key", "create", *role).stdout.strip())


@pytest.fixture
def direct():
    return Cli()


@pytest.fixture
def folder(tmp_path):
    """An empty folder in which the command runs as a process, with nothing set but what the test sets."""
    cluster = Cluster(tmp_path, "")
    cluster.env = {name: value for name, value in cluster.env.items() if not name.startswith("TASKHUB_")}

    def call(*arguments, code=0, program=(sys.executable, "-m", "taskhub"), **env):
        done = subprocess.run(
            [*program, *arguments], cwd=tmp_path, env=cluster.env | env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    cluster.call = call
    yield cluster
    cluster.close()
