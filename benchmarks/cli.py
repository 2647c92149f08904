"""How long commands take, on the database and over HTTP."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.servers import Process, free_port, wait_for

TASKHUB = (sys.executable, "-m", "taskhub")
COMMANDS = (  # each with how often it is run
    ("--help", 5),
    ("status ID", 5),
    ("list", 5),
    ("submit reverse text", 5),
    ("submit reverse text --wait", 5),
    ("submit add --file 2000.jsonl --wait", 1),
    ("list --all --json", 1),
    ("submit add --file 100000.jsonl --delay 3600", 1),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        env = {name: value for name, value in os.environ.items() if not name.startswith("TASKHUB_")}
        env |= {"PYTHONPATH": str(Path(__file__).parents[1]), "TASKHUB_LOG_LEVEL": "warning"}
        env["TASKHUB_IP_RATE"] = "10000000/m"  # or the limit is all that the files over HTTP would show
        for count in (2_000, 100_000):
            (folder / f"{count}.jsonl").write_text("\n".join(json.dumps({"a": n, "b": 1}) for n in range(count)))
        log, started = folder / "dev.log", time.perf_counter()
        with Process([*TASKHUB, "dev", "--port", str(port), "--no-flower"], log, env=env, cwd=folder):
            key = wait_for(lambda: re.search(r"Bearer (\w+)", log.read_text()), "taskhub dev")[1]
            print(f"dev, from an empty folder to its banner: {time.perf_counter() - started:.2f} s")
            http = env | {"TASKHUB_URL": f"http://127.0.0.1:{port}", "TASKHUB_API_KEY": key}
            print(f"{'seconds (of which its own CPU)':52}{'database':>14}{'HTTP':>14}")
            first = subprocess.check_output([*TASKHUB, "submit", "reverse", "text"], env=http, cwd=folder, text=True)
            for command, runs in COMMANDS:
                measure = partial(_measure, command.replace("ID", first), runs, folder)
                print(f"{command:52}{measure(env):>14}{measure(http):>14}", flush=True)


def _measure(command: str, runs: int, folder: Path, env: dict[str, str]) -> str:
    times = []
    for _ in range(runs):
        before = os.times()
        subprocess.run([*TASKHUB, *command.split()], env=env, cwd=folder, check=True, capture_output=True)
        after = os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        times.append((after.elapsed - before.elapsed, cpu))
    wall, cpu = map(statistics.median, zip(*times, strict=True))
    return f"{wall:.2f} ({cpu:.2f})"


if __name__ == "__main__":
    main()
