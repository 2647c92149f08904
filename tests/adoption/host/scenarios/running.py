"""The guide's chapter on tasks: states, retries, limits and results."""

from uuid import uuid4

from celery import group
from celery.result import GroupResult
from shop.celery import app

import tasks
from scenarios.stage import PATIENCE, end, get, heard, one, raised, scenario, until
from tasks import add, errback, fail, gate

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
