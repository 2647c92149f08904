"""What a workflow does where stock Celery has no answer: deaths, cancellations, replays and transactions."""

import pytest
from celery import chord, group
from celery.exceptions import ChordError, TaskRevokedError
from django.db import transaction

from taskhub import InvalidInput, PermanentError
from taskhub.celery.decorator import installed_app
from taskhub.models import Task
from taskhub.models.workflows import Chord, Part, Step
from taskhub.store import transitions
from tests.adoption.stages import statuses
from tests.servers import wait_for
from tests.task_types.steps import again, errback, fan_out, fragile, large, plus, tenant, total, widen


def fresh(result):
    return installed_app().AsyncResult(result.id)


def becomes(result, state):
    wait_for(lambda: fresh(result).state == state, f"{result.id} to be {state}")
    return fresh(result).result


def told(system, label):
    return [entry.label for entry in wait_for(lambda: system.ledger(f"errback {label}"), "the errback")]


def test_a_workflow_shows_its_steps_before_they_have_tasks(system, owner, outsider):
    flow = plus.s(1, until="shown").set(tenant="acme") | group(plus.s(), plus.s()) | total.s() | tenant.s()
    result = flow.delay()
    wait_for(lambda: statuses(owner, result)[0] == (0, "running"), "the first step")
    assert statuses(owner, result)[1:] == [(1, "pending"), (1, "pending"), (2, "pending"), (3, "pending")]
    assert outsider.get(f"/api/tasks/{result.id}/workflow").status_code == 404
    system.open_gate("shown")
    assert result.get(timeout=60) == "acme"
    assert owner.get(f"/api/tasks/{result.id}/workflow").json()["counts"] == {"succeeded": 5}
    assert statuses(owner, owner.submit()) == []


def test_a_chord_is_stored_whole_or_not_at_all(system):
    before = Task.objects.count(), Chord.objects.count(), Step.objects.count()
    with pytest.raises(TypeError):
        chord([plus.s(1), plus.s()], total.s()).delay()
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        chord([plus.s(1), plus.s(2)], total.s()).delay()
        raise ZeroDivisionError
    assert (Task.objects.count(), Chord.objects.count(), Step.objects.count()) == before


def test_replaying_a_dead_step_resumes_its_chain(system, operator):
    result = (plus.s(1) | fragile.s(mended="chain") | plus.s()).on_error(errback.s(label="chain")).delay()
    assert isinstance(becomes(result, "FAILURE"), PermanentError)
    assert statuses(operator, result) == [(0, "succeeded"), (1, "dead"), (2, "skipped")]
    system.open_gate("chain")
    transitions.replay([result.parent.id])
    assert fresh(result).get(timeout=60) == 3
    assert told(system, "chain") == [f"{result.parent.id} PermanentError"]
    assert len(system.ledger("start", result.parent.parent)) == 1


def test_a_chord_runs_its_body_once_all_its_dead_members_are_replayed(system):
    members = [fragile.s(1, mended="chord"), plus.s(1), fragile.s(10, mended="chord") | plus.s()]
    result = chord(members, total.s().on_error(errback.s(label="chord"))).delay()
    first, _, last = result.parent.results
    assert isinstance(becomes(result, "FAILURE"), ChordError)
    assert told(system, "chord") == [f"{result.id} ChordError"]
    system.open_gate("chord")
    transitions.replay([last.parent.id])
    system.wait(last)
    assert fresh(result).state == "FAILURE"
    transitions.replay([first.id])
    assert fresh(result).get(timeout=60) == 14
    assert len(system.ledger("total", result)) == len(told(system, "chord")) == 1


def test_a_failure_reaches_the_outermost_chord(system):
    inner = chord([fragile.s(), plus.s(1)], total.s())
    assert isinstance(becomes(chord([inner, plus.s(1)], total.s()).delay(), "FAILURE"), ChordError)


@pytest.mark.parametrize("end", [transitions.cancel, transitions.delete])
def test_ending_a_waiting_step_runs_errbacks_and_settles_the_rest(system, end):
    result = (plus.s(1).set(countdown=3600) | plus.s()).on_error(errback.s(label=end.__name__)).delay()
    end([result.parent.id])
    becomes(result, "REVOKED")
    assert told(system, end.__name__) == [f"{result.parent.id} TaskRevokedError"]


def test_a_step_can_be_revoked_before_its_turn(system):
    result = (plus.s(1, until="revoked") | plus.s() | plus.s()).delay()
    result.parent.revoke()
    system.open_gate("revoked")
    assert isinstance(becomes(result, "REVOKED"), TaskRevokedError)
    assert system.story(result.parent) == ["submitted", "cancelled"]


def test_a_task_that_is_revoked_while_it_runs_is_not_retried(system):
    system.wait(result := again.delay("again"), "running")
    result.revoke()
    system.open_gate("again")
    assert (system.wait(result).status, system.wait(result).attempts) == ("cancelled", 1)


def test_terminating_a_member_fails_its_chord(system):
    result = chord([plus.s(1, until="never"), plus.s(1)], total.s()).delay()
    system.wait(member := result.parent.results[0], "running")
    member.revoke(terminate=True)
    assert "TaskRevokedError" in str(becomes(result, "FAILURE"))


def test_errbacks_run_even_if_the_process_is_killed_in_them(system):
    result = fragile.apply_async(link_error=errback.s(label="killed", dies_once=True))
    standby = wait_for(Task.objects.filter(actor=f"task:{result.id}").first, "the task that stands by")
    wait_for((system.folder / "errback-killed").exists, "the kill")
    transitions.promote([standby.id])  # rather than wait for its time
    assert told(system, "killed") == [f"{result.id} PermanentError"]


def test_a_replaced_task_keeps_its_id_and_its_history(system, owner):
    task = owner.submit("steps.fan_out", payload={"n": 2, "until": "replaced"})
    dependent = owner.submit(dependsOn=[task])
    wait_for(lambda: "replaced" in system.story(task), "the replacement")
    assert owner.get(f"/api/tasks/{task}/result").status_code == 202
    system.open_gate("replaced")
    assert system.wait(task).result == "3"
    assert system.story(task) == ["submitted", "started", "replaced", "resubmitted", "started", "succeeded"]
    assert system.wait(dependent).started_at > system.wait(task).finished_at


def test_a_replaced_task_ends_when_its_replacement_fails_and_comes_back_with_it(system):
    result = fan_out.delay(1, fails=True)
    assert isinstance(becomes(result, "FAILURE"), ChordError)
    assert system.wait(result).status == "cancelled"
    system.open_gate("replacement")
    transitions.replay([Task.objects.get(actor=f"task:{result.id}").id])
    assert fresh(result).get(timeout=60) == 7


def test_a_replaced_task_that_is_cancelled_does_not_run_as_its_replacement(system):
    result = (fan_out.s(1, until="aside") | plus.s()).delay()
    wait_for(lambda: "replaced" in system.story(result.parent), "the replacement")
    transitions.cancel([result.parent.id])
    system.open_gate("aside")
    becomes(result, "REVOKED")
    assert not system.ledger("total", result.parent)


def test_a_member_can_add_another_to_its_chord(system):
    assert chord([widen.s(1), plus.s(1)], total.s()).delay().get(timeout=60) == 1 + 101 + 2


def test_a_chord_outlives_the_rows_of_its_members(system):
    result = chord([plus.s(1), plus.s(1, until="outlives")], total.s()).delay()
    transitions.delete([system.wait(result.parent.results[0]).id])
    system.open_gate("outlives")
    assert system.wait(result).result == "4"


def test_results_too_large_for_the_next_step_fail_it_clearly(system):
    result = chord([large.s(600_000), large.s(600_000)], tenant.s()).delay()
    assert "the limit is 1,048,576" in str(becomes(result, "FAILURE"))


def test_the_last_task_of_a_workflow_takes_the_rest_along(system):
    result = chord([fragile.s(), plus.s(1)], total.s()).delay()
    becomes(result, "FAILURE")
    transitions.delete([member.id for member in result.parent.results])
    assert not Step.objects.filter(task_id=result.id).exists()
    assert not Chord.objects.filter(id=result.parent.id).exists()
    assert not Part.objects.filter(chord=result.parent.id).exists()


def test_what_cannot_be_kept_is_refused(system):
    waiting = plus.apply_async([1], countdown=3600)
    with pytest.raises(InvalidInput, match="in use"):
        plus.apply_async([2], task_id=waiting.id)
    with pytest.raises(InvalidInput, match="cannot have one"):
        (plus.s(1) | plus.s()).apply_async(idempotency_key="k")
    with pytest.raises(InvalidInput, match="TASKHUB_EXTERNAL_QUEUES"):
        plus.apply_async([1], exchange="elsewhere", routing_key="far")
    with pytest.raises(NotImplementedError, match="taskhub cancel"):
        installed_app().control.purge()
