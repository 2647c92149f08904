import re
import subprocess
import sys

import pytest
import yaml

from tests.harness.cluster import ROOT
from tests.ops.compose import DEPLOY, SERVICES, assignments, program

COMPOSE = ROOT / "docker-compose.yml"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def generate(folder):
    output = run(sys.executable, DEPLOY / "generate_env.py", cwd=folder)
    return output, assignments(folder / ".env")


def test_the_compose_file_follows_the_compose_schema():
    run(sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec", COMPOSE)


def test_only_nginx_is_published_beyond_loopback():
    ports = [(name, port) for name, service in SERVICES.items() for port in service.get("ports", ())]

    assert [name for name, port in ports if not port.startswith("127.0.0.1:")] == ["nginx"]


def test_every_lasting_service_has_a_health_check_and_the_scalable_ones_can_be_scaled():
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["migrate"]
    for name in ("api", "dispatcher", "worker"):
        assert not SERVICES[name].keys() & {"ports", "container_name", "hostname"}
        assert SERVICES[name]["stop_grace_period"]


def test_what_is_mounted_or_copied_exists_and_is_let_into_the_build():
    volumes = [volume for service in SERVICES.values() for volume in service.get("volumes", ())]
    assert all((ROOT / volume.partition(":")[0]).exists() for volume in volumes if volume.startswith("."))

    copies = re.findall(r"^COPY (?:--chown=\S+ )?(?!--)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    sources = set(" ".join(copies).split())
    assert sources == set(re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all(list(ROOT.glob(source)) for source in sources)


def test_no_secret_has_a_default_and_each_is_generated_anew(tmp_path_factory):
    (output, first), (_, second) = (generate(tmp_path_factory.mktemp("env")) for _ in range(2))

    assert set(re.findall(r"\$\{(\w+):\?", COMPOSE.read_text())) <= first.keys()
    assert not re.search(r"\$\{\w*(PASSWORD|KEY)\w*:?-", COMPOSE.read_text())
    assert len({*first.values(), *second.values()}) == 2 * len(first)
    assert not any(secret in output for secret in first.values())


def test_generating_keeps_what_is_there_and_makes_the_file_private(tmp_path):
    own = b"\xef\xbb\xbfMYSQL_PASSWORD='mine'\r\nADMIN_PASSWORD=\r\n# FLOWER_PASSWORD=old\r\nHTTP_PORT=9000"
    (tmp_path / ".env").write_bytes(own)

    output, _ = generate(tmp_path)
    once = (tmp_path / ".env").read_bytes()
    generate(tmp_path)

    assert (tmp_path / ".env").read_bytes() == once
    added = once.removeprefix(own + b"\n")
    assert [name in added for name in (b"MYSQL_PASSWORD", b"ADMIN_PASSWORD", b"FLOWER_PASSWORD")] == [False, True, True]
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert "http://localhost:9000" in output


@pytest.mark.servers
def test_promtool_accepts_the_rules_and_each_alert_fires_when_it_should():
    promtool = program("promtool", "prometheus")
    run(promtool, "check", "rules", DEPLOY / "prometheus/alerts.yml")
    run(promtool, "test", "rules", ROOT / "tests/ops/alerts_test.yml")


def test_each_alert_has_a_runbook_and_a_test():
    rules = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
    alerts = {rule["alert"] for rule in rules}

    assert set(re.findall(r"^### (Taskhub\w+)$", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)) == alerts
    assert set(re.findall(r'alertname="(\w+)"', (ROOT / "tests/ops/alerts_test.yml").read_text())) == alerts
