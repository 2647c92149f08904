"""What Celery's user guide shows, as functions that return what they saw. Run as a script, it prints that as JSON."""

import json
import os
import random
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import django
import journal
from celery import chain, chord, group, signature
from celery.result import GroupResult
from django.db import transaction
from shop.celery import app, back_office

import tasks
from tasks import add, echo, errback, fail, gate, total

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


# Calling

one("delay", lambda: add.delay(1, y=2))
one("apply_async", lambda: echo.apply_async([1, "ü😀"], {"a": None, "b": {"c": [1.5]}}))
one("send_task", lambda: app.send_task("tasks.add", (2, 3)))
one("autodiscovered", lambda: app.send_task("api.tasks.discovered"))
one("signature_by_name", lambda: signature("tasks.add", args=(2,)).delay(5))
one("partial_signature", lambda: echo.s(2, a=1).clone(args=(1,), kwargs={"b": 2}).delay(0))
one("class_based", lambda: tasks.greeter.delay("you"))
one("foreign_base_class", lambda: tasks.wrapped.delay(a=1))
one("second_app", lambda: back_office.tasks["tasks.add"].delay(3, 4))
one("task_routes", lambda: tasks.mail_route.delay())
one("queue_option", lambda: tasks.mail_route.apply_async(queue="reports"))
one("headers", lambda: tasks.request.apply_async(["trace", "shadow"], headers={"trace": "abc"}, shadow="other"))
one("pickle", lambda: tasks.pickled.delay({date(2030, 1, 2)}))
one("serializer_option", lambda: tasks.add.apply_async((b"a", b"b"), serializer="pickle"))
one("compression", lambda: add.apply_async((1, 1), compression="zlib"))
one("map", lambda: total.map([[1, 2], [3]]).delay())
one("starmap", lambda: add.starmap([(1, 2), (3, 4)]).delay())
one("chunks", lambda: add.chunks(zip(range(5), range(5), strict=True), 2)())


@scenario
def wrong_arguments():
    return raised(lambda: add.delay(1)), raised(lambda: add.delay(1, object)), end(add.delay(1, "a"))


@scenario
def rich_json():
    value = [datetime(2030, 1, 2, tzinfo=UTC), Decimal("1.10"), float("inf"), {1: 2}, (3,)]
    return repr(get(echo.delay(*value)))


@scenario
def unknown_option():
    return get(tasks.request.apply_async(["properties"], colour="red"))[0].get("colour")


@scenario
def exchange_and_routing_key():
    return end(add.apply_async((1, 2), exchange="news", routing_key="feed.import"))


@scenario
def task_id():
    chosen = str(uuid4())
    result = tasks.request.apply_async(["id", "root_id", "retries", "called_directly"], task_id=chosen)
    return result.id == chosen, get(result) == [chosen, chosen, 0, False]


@scenario
def task_id_used_again():
    chosen = str(uuid4())
    heard("postrun", add.apply_async((1, 1), task_id=chosen))
    return heard("on_success 4", add.apply_async((2, 2), task_id=chosen))


@scenario
def countdown_and_eta():
    started, due = time.time(), datetime.now(UTC) + timedelta(seconds=0.4)
    results = [add.apply_async((1, 1), countdown=0.4), tasks.request.apply_async(["eta"], eta=due)]
    return get(results[0]), time.time() - started >= 0.4, datetime.fromisoformat(get(results[1])[0]) == due


@scenario
def eta_without_a_zone():
    started = time.time()
    due = (datetime.now(UTC) + timedelta(seconds=0.4)).replace(tzinfo=None)
    return get(add.apply_async((1, 1), eta=due)), time.time() - started >= 0.4


@scenario
def expires():
    result = add.apply_async((1, 1), expires=datetime.now(UTC) - timedelta(seconds=1))
    return end(result), heard("revoked", result)


@scenario
def delay_on_commit():
    with transaction.atomic():
        app.tasks["api.tasks.discovered"].delay_on_commit()
    return heard("postrun")


# Tasks

one("failure", lambda: fail.delay())
one("unserializable_result", lambda: tasks.unserializable.delay())
one("retry", lambda: tasks.flaky.delay(2))
one("retries_run_out", lambda: tasks.flaky.delay(5))
one("max_retries_exceeded", lambda: tasks.flaky.delay(5, exc=False))
one("max_retries_caught", lambda: tasks.gives_up.delay())
one("autoretry", lambda: tasks.automatic.delay("declined"))
one("autoretry_of_another_error", lambda: tasks.automatic.delay("key"))
one("reject_and_requeue", lambda: tasks.rejecting.delay(True))
one("soft_time_limit", lambda: tasks.tidy.delay())


@scenario
def exception():
    result = fail.delay()
    return raised(lambda: get(result)), result.result.args, result.failed(), "Declined: no" in result.traceback


@scenario
def unknown_id():
    add.delay(0, 0).get(timeout=PATIENCE)
    result = app.AsyncResult(str(uuid4()))
    return result.state, result.ready(), raised(lambda: result.get(timeout=0.05))


@scenario
def pending_while_it_runs():
    heard("before_start", result := tasks.blocked.delay("pending"))
    state = result.state
    gate("pending").touch()
    return state, end(result)


@scenario
def started_and_custom_states():
    heard("before_start", result := tasks.progress.delay("states"))
    seen = [result.state]
    gate("states-1").touch()
    seen += [until(lambda: result.state == "PROGRESS"), result.info]
    gate("states-2").touch()
    return seen, end(result)


@scenario
def retry_state():
    heard("postrun", result := tasks.retry_later.delay())
    return result.state, repr(result.info)


@scenario
def ignore():
    results = [tasks.ignoring.delay(), tasks.ignoring.delay(state="SKIPPED")]
    return [(heard("postrun", result), result.state, result.info) for result in results]


@scenario
def ignore_result():
    heard("postrun", result := tasks.quiet.delay(1))
    return get(result), end(tasks.quiet.apply_async([2], ignore_result=False))


@scenario
def reject():
    result = tasks.rejecting.delay(False)
    return end(result), heard("failure", result)


@scenario
def hard_time_limit():
    result = tasks.stuck.apply_async(link_error=errback.s())
    return end(result), heard("failure", result)


@scenario
def revoke():
    result = add.apply_async((1, 1), countdown=2)
    result.revoke()
    return end(result), heard("revoked", result)


@scenario
def revoke_leaves_a_running_task():
    heard("before_start", result := tasks.blocked.delay("revoke"))
    result.revoke()
    gate("revoke").touch()
    return end(result)


@scenario
def children():
    result = tasks.spawn.delay(2)
    return get(result), [get(child) for child in result.children]


@scenario
def saved_group():
    (result := group(add.s(1, 1), add.s(2, 2))()).save()
    restored = GroupResult.restore(result.id)
    seen = get(restored), restored.completed_count(), restored.successful()
    result.delete()
    return seen, GroupResult.restore(result.id)


# Canvas

one("chain", lambda: (add.s(1, 1) | add.s(2) | add.s(3))())
one("chain_with_partial_arguments", lambda: (add.s(1) | add.s(2))(10))
one("chain_of_immutables", lambda: (add.si(1, 1) | add.si(2, 2))())
one("chain_with_a_retry", lambda: (add.s(0, 1) | tasks.flaky.s() | add.s(5))())
one("chain_over_queues", lambda: (add.s(1, 1).set(queue="mail") | add.s(1).set(queue="reports", countdown=0.1))())
one("chain_into_a_group", lambda: (add.s(1, 1) | group(add.s(1), add.s(2)))())
one("group", lambda: group(add.s(i, i) for i in range(5))())
one("group_with_a_failure", lambda: group(add.s(1, 1), fail.s())())
one("group_of_chains", lambda: group(add.s(1, 1) | add.s(1), add.s(2, 2) | add.s(2))())
one("chord", lambda: chord(add.s(i, i) for i in range(10))(echo.s()))
one("chord_of_nothing", lambda: chord([], echo.s())())
one("chord_of_ignored_results", lambda: chord([tasks.quiet.s(1), tasks.quiet.s(2)], total.s())())
one("chord_with_a_retry", lambda: chord([tasks.flaky.s(1), add.s(1, 1)], echo.s())())
one("chord_in_a_chain", lambda: (add.s(1, 1) | group(add.s(1), add.s(2)) | total.s() | add.s(1))())
one("chord_of_chords", lambda: chord([chord([add.s(i, 1), add.s(i, 2)], total.s()) for i in (1, 2)], echo.s())())
one("chord_into_a_group", lambda: chord([add.s(1, 1), add.s(2, 2)], group(total.s(), echo.s()))())
one("chord_of_nested_results", lambda: chord([add.s(1, 1) | group(add.s(1), add.s(2)), add.s(5, 5)], echo.s())())
one("add_to_chord", lambda: chord([tasks.widen.s(1)], tasks.quiet.si(0).set(ignore_result=False))())
for by in ("task", "chain", "group", "chord", "itself", "failure"):
    one(f"replace_by_{by}", lambda by=by: tasks.replaced.delay(1, by))
for by in ("task", "chain", "chord"):
    one(f"replace_by_{by}_in_a_chain", lambda by=by: (add.s(1, 1) | tasks.replaced.s(by) | echo.s())())
    one(f"replace_by_{by}_in_a_chord", lambda by=by: chord([tasks.replaced.s(1, by), add.s(0, 0)], echo.s())())


@scenario
def chain_parents():
    result = (add.s(1, 1) | add.s(2) | tasks.request.si("parent_id", "root_id"))()
    ids = get(result) == [result.parent.id, result.parent.parent.id]
    return ids, get(result.parent), [value for _, value in result.parent.parent.collect(intermediate=True)][:2]


@scenario
def links():
    result = add.apply_async((1, 1), link=[add.s(10), add.si(5, 5)])
    return get(result), [get(child) for child in result.children]


@scenario
def errbacks():
    result = fail.apply_async(link=add.si(1, 1), link_error=[errback.s(), tasks.old_errback.s()])
    return end(result), heard("errback", result), heard("on_success")


@scenario
def broken_chain():
    result = (add.s(1, 1) | fail.s() | add.s(1) | add.s(2)).on_error(errback.s()).delay()
    heard("errback", result.parent.parent)
    return raised(lambda: get(result)), end(result), end(result.parent), end(result.parent.parent.parent)


@scenario
def broken_chord():
    result = (group(add.s(1, 1), fail.s()) | total.s().on_error(errback.s())).delay()
    heard("errback", result)
    return until(lambda: result.state == "FAILURE"), type(result.result).__name__, "Declined" in str(result.result)


@scenario
def broken_chain_in_a_chord():
    result = chord([fail.s() | add.s(1), add.s(1, 1)], total.s())()
    return until(lambda: result.state == "FAILURE"), type(result.result).__name__


@scenario
def chain_cut_short():
    result = (tasks.cut_chain.s(1) | add.s(1))()
    return heard("postrun", result.parent), end(result.parent)


def random_canvas(chance, names, depth, fails):
    form = chance.choice(["task", "chain", "group", "chord"] if depth < 3 else ["chain", "chord"]) if depth else "task"
    if form == "task":
        make = tasks.node.si if chance.random() < 0.2 else tasks.node.s
        return make(name=next(names), fails=chance.random() < fails)
    parts = [random_canvas(chance, names, depth - 1, fails) for _ in range(chance.randint(2, 3))]
    if form == "chord":
        return chord(parts, random_canvas(chance, names, 0, fails))
    if form == "group":
        return group(parts)
    steps = parts[:1]
    for part in parts[1:]:  # Celery itself sends some tasks twice where a nested group leads straight into another
        steps += [part] if part.subtask_type is None else [tasks.node.s(name=next(names)), part]
    return chain(*steps)


def random_scenario(seed):
    names = (f"n{number}" for number in range(1000))
    canvas = random_canvas(random.Random(seed), names, 3, 0.15 if seed % 4 == 3 else 0)
    result = (canvas | tasks.node.s(name="last")).delay()
    # On stock Celery, a failure deep inside may never reach the result.
    until(lambda: result.ready() or any("failure" in line["what"] for line in journal.read(f"random_{seed}")))
    return result.result if result.successful() else "failed"


for seed in range(int(sys.argv[1]) if __name__ == "__main__" else 0):
    SCENARIOS[f"random_{seed}"] = lambda seed=seed: random_scenario(seed)


# These differ, as the table in docs/adopting.md says.


@scenario
def state_of_an_ignored_result():
    heard("postrun", result := tasks.quiet.delay(1))
    return app.AsyncResult(result.id).state


@scenario
def forget():
    get(result := add.delay(1, 1))
    result.forget()
    return app.AsyncResult(result.id).state


@scenario
def rollback():
    def send():
        with transaction.atomic(using=getattr(django.conf.settings, "TASKHUB_DATABASE", "default")):
            add.delay(1, 1)
            raise KeyError

    raised(send)
    get(add.delay(2, 2))


@scenario
def get_before_commit():
    get(add.delay(0, 0))
    with transaction.atomic(using=getattr(django.conf.settings, "TASKHUB_DATABASE", "default")):
        return raised(lambda: get(add.delay(1, 1))), raised(lambda: get((add.s(1, 1) | add.s(1))()))


@scenario
def killed_process():
    result = tasks.crash.apply_async(link_error=errback.s())
    return end(result), heard("failure", result)


@scenario
def steps_after_an_ignore():
    result = (tasks.ignoring.s() | add.s(1))()
    heard("postrun", result.parent)
    return result.state


@scenario
def steps_after_an_expiry():
    past = datetime.now(UTC) - timedelta(seconds=1)
    result = (add.s(1, 1).set(expires=past).on_error(errback.s()) | add.s(1))()
    heard("revoked", result.parent)
    return result.state


def play(name):
    journal.playing.set(name)
    try:
        return SCENARIOS[name]()
    except Exception:
        return {"traceback": traceback.format_exc()}


if __name__ == "__main__":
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
