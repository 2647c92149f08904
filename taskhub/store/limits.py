"""The pauses and limits that hold tasks back, gathered from tenants, operators' controls and types' own code."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from taskhub.models import Control, Tenant
from taskhub.rates import Rate
from taskhub.store import db
from taskhub.store.leases import LiveWorker

Scope = tuple[str, str]  # ("tenant" | "queue" | "type", its name)


class Limit(NamedTuple):
    paused: bool = False
    concurrency: int | None = None
    rate: float | None = None  # starts a second


def scopes(tenant: str, queue: str, type: str) -> tuple[Scope, Scope, Scope]:
    return ("tenant", tenant), ("queue", queue), ("type", type)


def current(workers: Iterable[LiveWorker]) -> dict[Scope, Limit]:
    """Every scope that has a pause or a limit. Where releases disagree about a type, the newest worker counts."""
    limits = {
        ("type", name): Limit(False, declared.get("concurrency"), declared.get("rate"))
        for worker in sorted(workers, key=lambda worker: worker.started_at)
        for name, declared in worker.types.items()
    }
    fields = ("name", "paused", "concurrency", "start_rate")
    tenants = Tenant.objects.filter(Q(paused=True) | Q(concurrency__isnull=False) | ~Q(start_rate=""))
    rows: list[tuple[Any, ...]] = [
        *(("tenant", *row) for row in tenants.values_list(*fields)),
        *Control.objects.values_list("kind", *fields),
    ]
    for kind, name, paused, concurrency, rate in rows:
        declared = limits.get((kind, name), Limit())
        limits[kind, name] = Limit(
            paused,
            declared.concurrency if concurrency is None else concurrency,
            Rate.parse(rate).per_second if rate else declared.rate,
        )
    return {scope: limit for scope, limit in limits.items() if limit != Limit()}


def revision() -> int:
    """Changes whenever a tenant or a control is saved, so that a pause holds from the next task on."""
    return int(db.query("SELECT limits_revision FROM taskhub_leader WHERE id = 1")[0][0])


@receiver([post_save, post_delete], sender=Tenant)
@receiver([post_save, post_delete], sender=Control)
def _revise(using: str, **_: Any) -> None:
    # After the commit: the dispatcher would wait for as long as the caller's transaction held this row.
    sql = "UPDATE taskhub_leader SET limits_revision = limits_revision + 1"
    transaction.on_commit(lambda: db.execute(sql), using, robust=True)
