"""Runs the services of docker-compose.yml without Docker: the same commands, environment and configuration files.

Only addresses and paths are replaced. Each API replica has a loopback address of its own, and a small name server
stands in for Docker's, so that nginx has to find the replicas as it does in containers.
"""

import os
import re
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack

import requests
import yaml

from tests.harness.cluster import ROOT
from tests.harness.stacks import require
from tests.servers import Process, free_port, wait_for

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def program(name, package):
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    require(not path and f"{name} is missing: apt-get install {package}")
    return path


def assignments(path):
    return dict(re.findall(r"^(\w+) ?= ?(.*)$", path.read_text(), re.MULTILINE))


def replaced(text, replacements):
    for old, new in replacements.items():
        assert old in text, f"{old!r} is no longer in the configuration"
        text = text.replace(old, str(new))
    return text


class _Answer(socketserver.BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        addresses = list(self.server.addresses) if query[12:].startswith(b"\x03api\x00") else []
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        records = [struct.pack("!3HIH", 0xC00C, 1, 1, 600, 4) + socket.inet_aton(each) for each in addresses]
        connection.sendto(header + query[12:] + b"".join(records), self.client_address)


class Compose(ExitStack):
    def __init__(self, cluster):
        super().__init__()
        self.cluster, self.folder = cluster, cluster.folder
        subprocess.run([sys.executable, DEPLOY / "generate_env.py"], cwd=self.folder, check=True, capture_output=True)
        self.secrets = assignments(self.folder / ".env")
        self.api_port, self.flower_port = free_port(), free_port()
        self.replicas = {name: [] for name in SERVICES}
        self.names = self.enter_context(socketserver.UDPServer(("127.0.0.1", 0), _Answer))
        self.names.addresses = []
        threading.Thread(target=self.names.serve_forever, daemon=True).start()
        self.callback(self.names.shutdown)

    def up(self, **scale):
        self.migrate()
        started = [self.start(name) for name, n in scale.items() for _ in range(n)]
        for container in started:
            self.wait_until_healthy(container)
        self.url = self._nginx()

    def migrate(self):
        container = self.start("migrate")
        wait_for(lambda: not container.running, "the migration to end", 180)
        assert "up to date" in container.tail()

    def start(self, name):
        service, number = SERVICES[name], len(self.replicas[name]) + 1
        root = self.folder / f"{name}-{number}"
        (root / "tmp").mkdir(parents=True)
        for folder in ("deploy", "tasks"):
            (root / folder).symlink_to(ROOT / folder)
        address = f"127.0.0.{number + 1}" if name == "api" else "127.0.0.1"

        def command(words):
            program, *rest = map(self._interpolated, words)
            local = {r"[\d.]+:8000": f"{address}:{self.api_port}", "5555": self.flower_port}
            for old, new in {**local, r"0\.0\.0\.0": address, "%h": root.name}.items():
                rest = [re.sub(rf"(?<!\d){old}$|(?<=//){old}", str(new), word) for word in rest]
            start = {"python": [sys.executable], "taskhub": [sys.executable, "-m", "taskhub"]}.get(program, [program])
            return [*start, *rest]

        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "TMPDIR": str(root / "tmp")}
        for file in service["env_file"]:
            env |= self.secrets if file == ".env" else assignments(ROOT / file)
        env |= {key: self._interpolated(value) for key, value in service["environment"].items()}
        here = ("TASKHUB_DATABASE_URL", "TASKHUB_BROKER_URL", "TASKHUB_HOME")
        env |= {key: self.cluster.env[key] for key in here} | {"TASKHUB_TRUSTED_PROXIES": "127.0.0.0/8"}

        container = self.spawn(root.name, command(service["command"]), env=env, cwd=root)
        container.address = address
        if "healthcheck" in service:
            check = command(service["healthcheck"]["test"][1:])
            container.check = lambda: subprocess.run(check, env=env, cwd=root, capture_output=True, check=False)
        self.replicas[name].append(container)
        if name == "api":
            self.names.addresses.append(address)
        return container

    def wait_until_healthy(self, container):
        wait_for(lambda: container.check().returncode == 0, f"{container.log.stem} to be healthy", 180)

    def spawn(self, name, command, **popen):
        self.cluster.processes.append(Process(command, self.folder / f"{name}.log", **popen))
        return self.cluster.processes[-1]

    def _interpolated(self, text):
        def value(match):
            return self.secrets[match[1]] if match[2] == "?" else self.secrets.get(match[1], match[3])

        return re.sub(r"\$\{(\w+):([-?])([^}]*)}", value, text)

    def _nginx(self):
        port, config = free_port(), self.folder / "nginx.conf"
        local = {
            " /tmp/": f" {self.folder}/",
            "/dev/stdout": self.folder / "access.json",
            "worker_processes auto": "worker_processes 1",
            "127.0.0.11": f"127.0.0.1:{self.names.server_address[1]}",
            "listen 8080": f"listen 127.0.0.1:{port}",
            "api:8000": f"api:{self.api_port}",
        }
        config.write_text(replaced((DEPLOY / "nginx/nginx.conf").read_text(), local))
        settings = "daemon off;" + ("user root;" if os.geteuid() == 0 else "")  # `nobody` could not enter the folder
        self.spawn("nginx", [program("nginx", "nginx-light"), "-e", "stderr", "-c", config, "-g", settings])
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: requests.get(f"{url}/health/live", timeout=10).ok, "nginx to reach the API")
        return url

    def prometheus(self):
        """Start Prometheus, scraping every second, and return its address."""
        folder = shutil.copytree(DEPLOY / "prometheus", self.folder / "prometheus")
        (folder / "key").write_text(self.secrets["METRICS_KEY"])
        local = {
            "/run/secrets/metrics_key": folder / "key",
            "nginx:8080": self.url.removeprefix("http://"),
            "15s": "1s",
        }
        config, address = folder / "prometheus.yml", f"127.0.0.1:{free_port()}"
        config.write_text(replaced(config.read_text(), local))
        options = [f"--config.file={config}", f"--storage.tsdb.path={folder}/data", f"--web.listen-address={address}"]
        self.spawn("prometheus", [program("prometheus", "prometheus"), *options])
        return f"http://{address}"
