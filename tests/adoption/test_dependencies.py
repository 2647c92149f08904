"""Tasks that name others in `dependsOn`."""

from taskhub.models import Task
from taskhub.store import transitions
from tests.adoption.stages import statuses


def test_a_task_starts_once_all_that_it_depends_on_have_succeeded(system, owner):
    done, slow = system.wait(owner.submit()).id, owner.submit("mark", payload={"until": "depends"})
    last = owner.submit(dependsOn=[done, slow.upper(), slow])
    later = owner.submit(dependsOn=[done], delay=3600)
    assert statuses(owner, last)[-2:] == [(1, "scheduled"), (1, "scheduled")]
    system.open_gate("depends")
    assert system.wait(last).started_at > system.wait(slow).finished_at
    row = Task.objects.get(id=later)
    assert (row.status, round((row.run_at - row.created_at).total_seconds(), -2)) == ("scheduled", 3600)


def test_a_death_cancels_its_dependents_and_its_replay_brings_them_back(system, owner):
    first = owner.submit("steps.fragile", payload={"mended": "dependents"}, delay=3600)
    third = owner.submit(dependsOn=[second := owner.submit(dependsOn=[first])])
    unwanted = owner.submit(dependsOn=[first])
    transitions.cancel([unwanted])
    transitions.promote([first])
    assert system.wait(third).status == "cancelled"
    events = owner.get(f"/api/tasks/{second}/events").json()["results"]
    assert events[-1]["detail"] == {"dependsOn": first, "status": "dead"}
    assert system.wait(late := owner.submit(dependsOn=[first])).status == "cancelled"
    system.open_gate("dependents")
    transitions.replay([first])
    assert [system.wait(task).status for task in (third, late, unwanted)] == ["succeeded", "succeeded", "cancelled"]


def test_deleting_a_task_cancels_its_dependents(system, owner):
    dependent = owner.submit(dependsOn=[first := owner.submit(delay=3600)])
    owner.delete(f"/api/tasks/{first}")
    assert system.wait(dependent).status == "cancelled"


def test_a_task_can_depend_only_on_its_own_tenants_tasks(system, owner, outsider):
    for needed in ([outsider.submit()], ["no such task"], ["\0"], [7], "text", [owner.submit()] * 1001):
        response = owner.post("/api/tasks", {"type": "echo", "dependsOn": needed})
        assert response.status_code == 400
        assert next(iter(response.json()["fields"])).startswith("dependsOn")
