"""A bound on the queue names that a tenant makes up. Each costs the dispatcher, the counts and the metrics for good."""

from collections.abc import Set

from pydantic import Field

from taskhub import conf
from taskhub.errors import InvalidInput
from taskhub.models import Count
from taskhub.store import counts, leases


class QueueNames(conf.Section):
    max_unserved_queues: int = Field(default=20, ge=1)


# By tenant, the names that it has been seen to use, so that a plain submit costs no query.
_used: dict[str, set[str]] = {}


def check(tenant: str, names: Set[str]) -> None:
    """Raise InvalidInput if these would give the tenant too many queues that no worker takes tasks from."""
    if names <= _used.get(tenant, set()):
        return
    # Rows that have fallen to zero count too, or deleting tasks would make room for names without end.
    tallied = Count.objects.filter(tenant=tenant).values_list("queue", flat=True).distinct()
    used = _used[tenant] = {*(queue for (queue,) in counts.grouped(["queue"], tenant)), *tallied}
    served = {*conf.settings().queues, *(queue for worker in leases.live_workers() for queue in worker.queues)}
    new, most = names - used - served, QueueNames.get().max_unserved_queues
    if new and len(new | (used - served)) > most:
        raise InvalidInput.of(
            "queue",
            f"No worker takes tasks from {min(new)!r}, and a tenant may name only {most:,} such queues. "
            "Use another, or ask an operator to start a worker for it.",
        )
