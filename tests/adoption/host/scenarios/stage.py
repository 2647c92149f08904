"""How a scenario is registered, and how it looks at its tasks."""

import os
import time

import journal
from celery.result import GroupResult

PATIENCE = float(os.environ.get("HOST_PATIENCE", 60))
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return value


def heard(what, result=None):
    """Wait for a line of the journal."""
    about = result.id if result else journal.playing.get()
    return until(lambda: [line["what"] for line in journal.read(about) if line["what"].startswith(what)])[0]


def end(result):
    """How it ended, leaving out its parents, whose errors `get` would race with."""
    if isinstance(result, GroupResult):
        return [end(member) for member in result.results]
    value = result.get(timeout=PATIENCE, propagate=False)
    return [result.state, type(value).__name__ if isinstance(value, BaseException) else value]


def get(result):
    return result.get(timeout=PATIENCE)


def raised(call):
    try:
        return call()
    except Exception as error:
        return f"raised {type(error).__name__}"


def one(name, send):
    SCENARIOS[name] = lambda: end(send())
