"""The guide's chapter on workflows, and random ones."""

import random

import journal
from celery import chain, chord, group

import tasks
from scenarios.stage import end, get, heard, one, raised, scenario, until
from tasks import add, echo, errback, fail, total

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
