"""A workflow as people see it: its steps in order, each with its state."""

from collections import Counter
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Q, Subquery

from taskhub.models import Task
from taskhub.models.workflows import Dependency, Step
from taskhub.store import payloads

MOST_SHOWN = 500


class Shown(NamedTuple):
    id: str
    type: str
    status: str  # a task's status; or, for a step that has no task, pending or skipped
    stage: int
    error: dict[str, Any] | None
    depends_on: list[str]


class Outline(NamedTuple):
    steps: list[Shown]
    counts: dict[str, int]
    truncated: bool


def of(task_id: str, tenant: str | None) -> Outline:
    """The workflow that a task or a planned step is in, as far as it is this tenant's. It is empty if there is none."""
    mine = Q() if tenant is None else Q(tenant=tenant)
    workflow = Step.objects.filter(mine, task_id=task_id).values_list("workflow", flat=True).first()
    return _of_canvas(workflow, mine) if workflow else _of_dependencies(task_id, mine)


def _of_canvas(workflow: str, mine: Q) -> Outline:
    rows = Task.objects.filter(mine, id=OuterRef("task_id"))
    steps = Step.objects.filter(mine, workflow=workflow).exclude(type="taskhub.settle")
    steps = steps.annotate(status=Subquery(rows.values("status")))
    counts: Counter[str] = Counter()
    for status, steps_of_it, stopped in steps.values_list("status").annotate(Count("task_id"), Count("error")):
        counts += {status: steps_of_it} if status else {"pending": steps_of_it - stopped, "skipped": stopped}
    first = steps.annotate(failure=Subquery(rows.values("error"))).order_by("depth", "position", "task_id")
    shown = [
        Shown(
            task_id,
            name,
            status or ("skipped" if error else "pending"),
            depth,
            payloads.shown_error(failure or error),
            [],
        )
        for task_id, name, status, depth, failure, error in first.values_list(
            "task_id", "type", "status", "depth", "failure", "error"
        )[:MOST_SHOWN]
    ]
    return Outline(shown, dict(counts), counts.total() > len(shown))


def _of_dependencies(task_id: str, mine: Q) -> Outline:
    """The nearest tasks that are tied to this one, in either direction."""
    needs: dict[str, set[str]] = {task_id: set()}
    frontier, truncated = [task_id], False
    while frontier and not truncated:
        links = Dependency.objects.filter(Q(task_id__in=frontier) | Q(needs__in=frontier))
        pairs, frontier = list(links.values_list("task_id", "needs")[: 20 * MOST_SHOWN]), []
        for pair in pairs:
            for new in set(pair) - needs.keys():
                truncated = len(needs) == MOST_SHOWN
                if not truncated:
                    needs[new] = set()
                    frontier.append(new)
            if needs.keys() >= set(pair):
                needs[pair[0]].add(pair[1])
    stages: dict[str, int] = {}
    for each in TopologicalSorter(needs).static_order():  # a task can depend only on older ones, so there is no cycle
        stages[each] = max((stages[needed] + 1 for needed in needs[each]), default=0)
    rows = Task.objects.filter(mine, id__in=needs if len(needs) > 1 else ()).order_by("created_at", "id")
    shown = [
        Shown(each, name, status, stages[each], payloads.shown_error(error), sorted(needs[each]))
        for each, name, status, error in rows.values_list("id", "type", "status", "error")
    ]
    return Outline(sorted(shown, key=lambda step: step.stage), dict(Counter(step.status for step in shown)), truncated)
