"""`python -m scenarios N` plays them all, with N random workflows, and prints what they saw as JSON."""

import json
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import django
import journal
from shop.celery import app

from scenarios import calling, canvas, differing, running  # noqa: F401
from scenarios.stage import SCENARIOS


def play(name):
    journal.playing.set(name)
    try:
        return SCENARIOS[name]()
    except Exception:
        return {"traceback": traceback.format_exc()}


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        SCENARIOS[f"random_{seed}"] = partial(canvas.random_scenario, seed)
    django.setup()
    app.loader.import_default_modules()
    app.set_default()
    app.finalize()
    # These hold a transaction, which on SQLite would hold up all the others.
    alone = ["get_before_commit", "rollback"]
    with ThreadPoolExecutor(3) as threads:
        names = [name for name in SCENARIOS if name not in alone]
        seen = dict(zip(names, threads.map(play, names), strict=True))
    print(json.dumps(seen | {name: play(name) for name in alone}, default=repr))
