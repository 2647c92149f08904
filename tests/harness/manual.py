"""Takes the examples out of the manual's pages, and runs them in a cluster's folder."""

import re
import shlex
import subprocess
import sys

from taskhub.store import leases
from tests.harness.cluster import ROOT
from tests.servers import Process, wait_for

COMMANDS = {
    "python": "",
    "celery": "-m celery",
    "taskhub": "-m taskhub",
    "pytest": "-m pytest --disable-plugin-autoload -p taskhub.pytest_plugin",
}


def blocks(page, languages="python|console"):
    return re.findall(rf"^```({languages})\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def only_block(page, language):
    [(_, text)] = blocks(page, language)
    return text


def add_to_file(cluster, name, text):
    path = cluster.folder / name
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def save_files(cluster, page):
    """Write the page's files, and return its other examples."""
    examples = []
    for language, text in blocks(page):
        if name := re.match(r"# ([\w/]+\.py)\b", text):
            add_to_file(cluster, name[1], text)
        else:
            examples.append((language, text))
    return examples


def install_commands(cluster):
    folder = cluster.folder / "bin"
    folder.mkdir()
    for name, options in COMMANDS.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {options} "$@"\n')
        (folder / name).chmod(0o755)
    cluster.env["PATH"] = f"{folder}:{cluster.env['PATH']}"


def run(cluster, *argv):
    done = subprocess.run(argv, env=cluster.env, cwd=cluster.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{argv[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def start(cluster, command, folder=None):
    """Leave a shell command running."""
    log = cluster.folder / f"{len(cluster.processes)}.log"
    cluster.processes.append(Process(["sh", "-c", command], log, env=cluster.env, cwd=folder or cluster.folder))
    return cluster.processes[-1]


def run_commands(cluster, block):
    """Run a block's commands, leaving its services running. Returns what each of the others printed."""
    printed = []
    for line in block.splitlines():
        words = shlex.split(line, comments=True)
        if "dispatcher" in words:
            start(cluster, line)
            wait_for(leases.live_leader, "a leading dispatcher")
        elif "worker" in words:
            start(cluster, line)
            wait_for(lambda: any(worker.consuming for worker in leases.live_workers()), "the worker")
        elif "serve" in words:
            start(cluster, line)
        elif words:
            printed.append(run(cluster, "sh", "-c", line))
    return printed
