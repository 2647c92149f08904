import fcntl
import json
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from taskhub.cli import home, installation, output, project
from taskhub.cli.commands import flower, migrate, worker
from taskhub.cli.exits import Exit, Failure
from taskhub.errors import InvalidInput

if TYPE_CHECKING:
    from taskhub.cli.access import Access

_HOST = "127.0.0.1"
_FLOWER_PORT = 5555
_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--port", type=_PORT, default=8080, show_default=True, help="Of the API and the dashboard.")
@click.option("--flower-port", type=_PORT, help=f"[default: {_FLOWER_PORT}, or any free one]")
@click.option("--no-flower", is_flag=True, help="Do without Flower.")
@click.option("--slots", type=click.IntRange(1), default=8, show_default=True, help="Most tasks running at once.")
def command(port: int, flower_port: int | None, no_flower: bool, slots: int) -> None:
    """Run everything on this machine, until Ctrl+C."""
    if not installation.is_standalone():
        instead = "In your own project, run `manage.py taskhub dispatcher` and `manage.py taskhub worker`."
        raise Failure(f"`dev` runs the standalone service. {instead}", Exit.REFUSED)
    os.environ["TASKHUB_DEV"] = "1"
    project.setup()
    with _sole_use_of_home():
        ports = [_free(port, "--port")]
        if not no_flower:
            ports.append(_free(flower_port, "--flower-port") if flower_port else _flower_port(port))
        if len(set(ports)) < len(ports):
            raise Failure("--port and --flower-port must differ.", Exit.REFUSED)
        project.check_broker_settings()
        project.load_types()
        migrate.migrate()
        _run(slots, *ports)
    output.note("Stopped.")


def _run(slots: int, port: int, flower_port: int | None = None) -> None:
    from taskhub.cli import access
    from taskhub.cli.supervisor import Supervisor
    from taskhub.dispatcher import process
    from taskhub.standalone.server import serve
    from taskhub.store import leases

    given, name = access.ensure(), f"dev{os.getpid()}@{socket.gethostname()}"
    project.disconnect()
    for chatty in ("gunicorn.error", "kombu.mixins", "flower", "taskhub.flower", "celery.worker.consumer.connection"):
        logging.getLogger(chatty).setLevel(logging.WARNING)  # what is announced below says it all

    def ready() -> bool:
        listening = all(_listening(each) for each in (port, flower_port) if each)
        return listening and any(each.name == name and each.consuming for each in leases.live_workers())

    with Supervisor() as supervisor:
        events = ["--task-events"] if flower_port else []
        supervisor.start("API", lambda: serve(f"{_HOST}:{port}", processes=1))
        supervisor.start("dispatcher", process.run)
        supervisor.start("worker", lambda: worker.work(["-n", name, f"--autoscale={slots},1", *events], quiet=True))
        if flower_port:
            options = [f"--address={_HOST}", f"--port={flower_port}", f"--basic-auth={given.username}:{given.password}"]
            supervisor.start("Flower server", lambda: flower.watch(options))
        if supervisor.run_until(ready):
            project.disconnect()
            _announce(given, port, flower_port)
            supervisor.run_until()
    for killed in leases.live_workers():
        if killed.name == name:
            leases.end_worker(killed.id)  # so that the next start need not wait out its lease to rescue its tasks


def _announce(given: "Access", port: int, flower_port: int | None) -> None:
    url = f"http://{_HOST}:{port}"
    click.secho("\ntaskhub is running. Ctrl+C stops it.\n", bold=True, fg="green")
    output.facts(
        {
            "Dashboard": f"{url}/",
            "API docs": f"{url}/docs",
            "Admin": f"{url}/admin/",
            "Flower": flower_port and f"http://{_HOST}:{flower_port}/",
            "Login": f"{given.username} / {given.password}",
            "API key": given.key,
            "Database": installation.database_name(),
        }
    )
    headers = f"-H 'Authorization: Bearer {given.key}' -H 'Content-Type: application/json'"
    click.echo(f"\nSubmit a task:\n\n  curl {url}/api/tasks {headers} -d '{json.dumps(_example())}'\n")


def _example() -> dict[str, object]:
    from taskhub.celery import submissions
    from taskhub.models import DEFAULT_TENANT

    example: dict[str, object] = {"type": "add", "payload": {"a": 1, "b": 2}}
    try:
        submissions.prepare(example, DEFAULT_TENANT)
    except InvalidInput:
        return {"type": "report", "payload": {"title": "Hello"}}
    return example


@contextmanager
def _sole_use_of_home() -> Iterator[None]:
    """A lock that only this process holds, so a daemon that a task leaves behind cannot keep it."""
    with home.path("dev.lock").open("a+") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            lock.seek(0)
            problem = f"Another `taskhub dev` (process {lock.read()}) is using {home.path('')}."
            raise Failure(f"{problem} Stop it, or set TASKHUB_HOME to another folder.", Exit.CONFLICT) from None
        lock.truncate(0)
        print(os.getpid(), end="", file=lock, flush=True)
        yield


def _free(port: int, option: str) -> int:
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        problem = f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with {option}."
        raise Failure(problem, Exit.CONFLICT) from error


def _flower_port(taken: int) -> int:
    try:
        return _free(0 if taken == _FLOWER_PORT else _FLOWER_PORT, "--flower-port")
    except Failure:
        return _free(0, "--flower-port")


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
