"""How each figure is taken: the same way for every contender, from outside it."""

import json
import statistics
import subprocess
import time
from collections.abc import Collection
from pathlib import Path

from benchmarks.client import BULK_SIZE
from benchmarks.trial import Trial
from tests.servers import is_listening

WARM_UP = 100  # submits that are not timed
SINGLE_SUBMITS = 1_500
PICKUPS = 20
OVER_HTTP = {"http", "http-bulk"}
HTTP_SECONDS = 4
HTTP_CONNECTIONS = 16


def measure_queue(trial: Trial, wanted: Collection[str], scale: float) -> dict[str, float]:
    """Fill the queue (submit, bulk), empty it (drain), then feed the idle workers (pickup)."""
    contender = trial.contender
    singles, backlog = WARM_UP + int(SINGLE_SUBMITS * scale), WARM_UP + int(contender.backlog * scale)
    trial.ask("submit", 0, WARM_UP)
    trial.settle()
    figures = {"submit": trial.ask("submit", WARM_UP, singles)}
    figures["bulk"] = trial.ask("bulk" if contender.has_bulk else "submit", singles, backlog)

    trial.update_statistics()
    trial.start(*contender.workers)
    recorded_at = _wait_for_success(trial, backlog)
    dropped = backlog // 10  # workers are still starting
    figures["drain"] = (backlog - dropped) / (recorded_at - sorted(trial.probe.started_at[:backlog])[dropped])

    if "pickup" in wanted:
        trial.settle()
        total = backlog + int(PICKUPS * scale)
        submitted_at = trial.ask("trickle", backlog, total)
        _wait_for_success(trial, total)
        waits = [
            start - submit for submit, start in zip(submitted_at, trial.probe.started_at[backlog:total], strict=True)
        ]
        figures["pickup"] = 1000 * statistics.median(waits)
    return {measure: figure for measure, figure in figures.items() if measure in wanted}


def _wait_for_success(trial: Trial, count: int) -> float:
    """Check that tasks 0 to `count` ran once each; return when the contender had recorded the last success."""
    asked_at = 0.0

    def is_recorded() -> bool:
        nonlocal asked_at
        asked_at = time.monotonic()
        # Counting rows would slow the workers, so that waits until they are all but done.
        return trial.probe.all_started(range(count)) and trial.ask("succeeded") == count

    trial.wait(is_recorded, f"{count} tasks to run and be recorded")
    if (runs := sum(trial.probe.runs[:count])) != count:
        raise trial.failure(f"{count} tasks ran {runs} times")
    return asked_at


def measure_http(trial: Trial, wanted: Collection[str], scale: float) -> dict[str, float]:
    """Submit with wrk while no worker runs: single tasks on many connections, and bulks on one."""
    contender = trial.contender
    key = trial.run(contender.create_key) if contender.create_key else "none"
    trial.start(contender.serve)
    trial.wait(lambda: is_listening(trial.port), "the web server")

    def load(path: str, body: object, tasks: int, connections: int) -> tuple[float, float]:
        """Tasks a second and the p99, having checked that every accepted task was stored."""
        before = trial.ask("stored")
        trial.settle()
        warm_up, timed = (
            _wrk(f"http://127.0.0.1:{trial.port}{path}", key, body, connections, seconds)
            for seconds in (1, max(1, int(HTTP_SECONDS * scale)))
        )
        accepted, errors = (warm_up[name] + timed[name] for name in ("requests", "errors"))
        stored = trial.ask("stored") - before
        if errors or not 0 < accepted * tasks <= stored:
            raise trial.failure(f"{accepted} requests were answered, with {errors} errors, and {stored} tasks stored")
        return tasks * timed["requests"] / timed["seconds"], timed["p99_ms"]

    figures: dict[str, float] = {}
    task = {"type": "noop", "payload": {"n": 0}}
    if "http" in wanted:
        figures["http"], figures["http-p99"] = load("/api/tasks", task, 1, HTTP_CONNECTIONS)
    if "http-bulk" in wanted:
        tasks = [{**task, "payload": {"n": n}} for n in range(BULK_SIZE)]
        figures["http-bulk"], _ = load("/api/tasks/bulk", {"tasks": tasks}, BULK_SIZE, 1)
    return figures


def wrk_command(url: str, key: str, body: object, connections: int, seconds: int) -> list[str]:
    """Its last line of output is JSON."""
    script = Path(__file__).with_name("submit.lua")
    options = ["-t1", f"-c{connections}", f"-d{seconds}", "-s", str(script), f"-HAuthorization: Bearer {key}"]
    return ["wrk", *options, url, "--", json.dumps(body)]


def _wrk(url: str, key: str, body: object, connections: int, seconds: int) -> dict[str, float]:
    output = subprocess.check_output(wrk_command(url, key, body, connections, seconds), text=True)
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    return result
