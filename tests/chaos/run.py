"""One chaos run: a load, faults in the midst of it, and then the checks."""

import time
from collections import Counter
from functools import partial
from random import Random
from typing import NamedTuple

from django.test import override_settings

from taskhub.models import FINISHED, Attempt, Outbox, Task
from taskhub.store import counts, db, tenants
from tests.chaos import checks, faults, load
from tests.chaos.faults import Fleet, briefly
from tests.task_types.basic import mark

_TRICKLE = 10
_GRACE_SECONDS = 0.5
_SETTLE_SECONDS = 120


class Outcome(NamedTuple):
    violations: dict[str, list[str]]
    figures: dict[str, int]

    @property
    def broken(self):
        return {name: found for name, found in self.violations.items() if found}


def deal(seed, count, names):
    """Faults in random order, each kind once before any comes again."""
    random, dealt = Random(f"{seed} order"), []
    while len(dealt) < count:
        dealt += random.sample(names, len(names))
    return dealt[:count]


@override_settings(TASKHUB_KILL_GRACE_SECONDS=_GRACE_SECONDS)  # a submit turns it into the hard limit
def run(cluster, database, broker, seed, tasks, plan, fence=True, say=print):
    cluster.env |= {
        "TASKHUB_LEASE_SECONDS": str(faults.LEASE_SECONDS),
        "TASKHUB_KILL_GRACE_SECONDS": str(_GRACE_SECONDS),
    }
    if not fence:
        cluster.env["TASKHUB_MODULES"] += ",tests.faults.unfenced"
    tenants.create(load.SLOW)
    fleet = Fleet(cluster, database, broker, Random(f"{seed} faults"))
    client = load.Client(Random(f"{seed} client"))
    client.start()
    kinds = load.draw(Random(f"{seed} load"), tasks)
    started = time.monotonic()
    for number, fault in enumerate(plan):
        gate, share = f"fault-{number}", kinds[number :: len(plan)]
        _catch_up(backlog=max(500, len(share)))
        running = _hold(cluster, client, gate, atomic=database is not None)
        # Most comes as a burst that the fault strikes in the middle of; the rest keeps coming while it lasts.
        client.submit(share[len(share) // 4 :])
        for batch in db.batches(share[: len(share) // 4], _TRICKLE):
            client.submit(batch, pause=0.1)
        time.sleep(fleet.random.uniform(0.1, 0.6))
        say(f"{time.monotonic() - started:6.1f} s  fault {number + 1}/{len(plan)}: {fault.replace('_', ' ')}")
        getattr(fleet, fault)(running and fleet.random.choice(running), partial(cluster.open_gate, gate))
        cluster.open_gate(gate)
    client.finish(_SETTLE_SECONDS)
    _settle()
    violations = checks.check(client.accepted, cluster.ledger())
    figures = _figures(client.accepted, cluster)
    violations["process did not recover"] = list(_unrecovered(fleet))
    return Outcome(violations, figures)


def _catch_up(backlog):
    """On a slow machine, the faults would otherwise be over before most of the load had run."""
    briefly(lambda: counts.by_status()["queued"] <= backlog, _SETTLE_SECONDS)


def _hold(cluster, client, gate, atomic):
    """Start tasks that wait at a gate, and return the ledger's entries for those that are running."""
    kinds = load.held(gate, atomic)
    client.submit(kinds)
    held = Task.objects.filter(status="running", payload__contains=f'"{gate}"')
    briefly(lambda: held.count() == len(kinds), 30)
    attempts = set(db.persistently(list, held.values_list("id", "attempts")))

    def entries():
        return [entry for entry in cluster.ledger("start") if (entry.task, entry.attempt) in attempts]

    return sorted(briefly(entries, 2) or [])


def _settle():
    """Wait until all is done, or nothing has moved for a long time."""
    unfinished, fewest = Task.objects.exclude(status__in=FINISHED), float("inf")
    while fewest and briefly(lambda most=fewest: unfinished.count() + Outbox.objects.count() < most, _SETTLE_SECONDS):
        fewest = unfinished.count() + Outbox.objects.count()


def _unrecovered(fleet):
    for process in (*fleet.workers, *fleet.dispatchers):
        if not process.running:
            yield f"{process.log.name} exited"
    slots = faults.WORKERS * faults.SLOTS
    waiting = Task.objects.filter(id__in=[mark.delay(until="never").id for _ in range(slots)]).exclude(status="running")
    if not briefly(lambda: not waiting.exists(), _SETTLE_SECONDS):
        yield f"{waiting.count()} of {slots} slots take no task"


def _figures(accepted, cluster):
    tokens = Counter(Task.objects.exclude(token=0).values_list("token", flat=True))
    return {
        "tasks accepted": len(accepted),
        "tasks submitted by atomic tasks": Task.objects.filter(type="faults.follow_up").count(),
        "tasks that travelled in bundles": sum(n for n in tokens.values() if n > 1),
        "starts in the ledger": len(cluster.ledger("start")),
        "attempts whose process was lost": Attempt.objects.filter(error__contains='"cause":"crash"').count(),
        **{status: Task.objects.filter(status=status).count() for status in FINISHED},
    }
