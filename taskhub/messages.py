"""Managing messages from Python: subscriptions, grants, and the messages that were kept."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from django.db.models import Count, QuerySet
from pydantic import BeforeValidator, Field

from taskhub.celery import arrivals, types
from taskhub.celery.inputs import Input, Limit, Lower, Name
from taskhub.celery.messages import received as received
from taskhub.errors import InvalidInput, TaskhubError, suggestion
from taskhub.models import DEFAULT_TENANT
from taskhub.models.messages import Grant, KeptMessage, Subscription
from taskhub.store import db, outbox, subscriptions, tenants

_BATCH = 20  # of bodies that may be megabytes each

Reason = Literal["unroutable", "refused", "invalid"]
_Keys = Annotated[list[str], BeforeValidator(lambda keys: [keys] if isinstance(keys, str) else keys)]


class Binding(Input):
    type: Name
    exchange: Name
    keys: _Keys = Field(default=["#"], min_length=1, max_length=100, description="Routing patterns. `#` takes all.")
    into: str = Field(default="", max_length=255, description="The parameter that takes the whole body.")

    def checked(self) -> "Binding":
        kind = types.find(self.type, public_only=False)
        if self.into and self.into not in kind.arguments.keywords:
            hint = suggestion(self.into, kind.arguments.keywords)
            raise InvalidInput.of("into", f"{kind.name} has no parameter {self.into!r}.{hint}")
        keys = [outbox.short_string(key, "keys") for key in self.keys]
        return Binding(type=kind.name, exchange=outbox.check_exchange(self.exchange), keys=keys, into=self.into)


@db.transactional
def add_subscription(*, tenant: str = DEFAULT_TENANT, **binding: Any) -> Subscription:
    """Takes the fields of `Binding`. It replaces the tenant's subscription of that type to that exchange, if any."""
    given, tenant = Binding.of(binding).checked(), tenants.get(tenant).name
    for existing in Subscription.objects.filter(tenant=tenant, type=given.type, exchange=given.exchange):
        _refuse_declared(existing)
    return subscriptions.save(tenant, given.type, given.exchange, given.keys, given.into, declared=False)


def remove_subscription(subscription: Subscription) -> None:
    """Stop taking messages. Those that wait in its queue still become tasks."""
    _refuse_declared(subscription)
    subscriptions.retire([subscription.id])


def _refuse_declared(subscription: Subscription) -> None:
    if subscription.declared:
        raise TaskhubError(f"The subscription of {subscription} is declared in code. Change it there.")


def grant(tenant: str, exchange: str) -> Grant:
    """Let a tenant publish to an exchange over HTTP."""
    return Grant.objects.get_or_create(tenant=tenants.get(tenant), exchange=outbox.check_exchange(exchange))[0]


def revoke(tenant: str, exchange: str) -> bool:
    return bool(Grant.objects.filter(tenant=tenants.get(tenant), exchange=exchange.strip()).delete()[0])


class Filters(Input):
    tenant: Annotated[Name, Lower] | None = None
    exchange: Name | None = None
    reason: Annotated[Reason, Lower] | None = None
    ids: list[Annotated[int, Field(ge=0, lt=2**63)]] | None = Field(default=None, max_length=1000)

    def matching(self) -> QuerySet[KeptMessage]:
        given = self.model_dump(include={"tenant", "exchange", "reason"}, exclude_none=True)
        return KeptMessage.objects.filter(**given, **({} if self.ids is None else {"id__in": self.ids}))


class Order(Filters):
    """A retry or a purge."""

    dry_run: bool = Field(default=False, description="Only count the messages.")
    limit: Annotated[Limit, Field(le=10_000)] = Field(default=1000, description="At most this many, the oldest.")

    def carry_out(self, action: Callable[[Sequence[int]], int], among: QuerySet[KeptMessage] | None = None) -> int:
        chosen = self.matching() if among is None else self.matching() & among
        found = list(chosen.order_by("id").values_list("id", flat=True)[: self.limit])
        return len(found) if self.dry_run else sum(action(batch) for batch in db.batches(found, _BATCH))


class Tally(NamedTuple):
    exchange: str
    reason: str
    messages: int


def kept(**filters: Any) -> QuerySet[KeptMessage]:
    """The messages that got nowhere, the latest first. Takes the fields of `Filters`."""
    return Filters.of(filters).matching().order_by("-id")


def tally(messages: QuerySet[KeptMessage]) -> list[Tally]:
    sums = messages.values_list("exchange", "reason").annotate(n=Count("*")).order_by("exchange", "reason")
    return [Tally._make(row) for row in sums]


def retry(**order: Any) -> int:
    """Send kept messages on their way again, and return how many left. Takes filters, `limit` and `dry_run`."""
    return Order.of(order).carry_out(retry_ids)


def purge(**order: Any) -> int:
    return Order.of(order).carry_out(purge_ids)


@db.transactional
def retry_ids(kept_ids: Sequence[int]) -> int:
    rows = KeptMessage.objects.filter(id__in=kept_ids).order_by("id").select_for_update()
    whole = [row for row in rows if row.size == len(row.body)]
    incoming = []
    for row in whole:
        if row.reason == KeptMessage.Reason.INVALID:
            which = {"tenant": row.tenant, "type": row.type, "exchange": row.exchange}
            incoming.append((Subscription.objects.filter(**which).first() or Subscription(**which), row))
    outbox.put_back([row for row in whole if row.reason != KeptMessage.Reason.INVALID])
    return purge_ids([row.id for row in whole]) - arrivals.accept(incoming)


def purge_ids(kept_ids: Sequence[int]) -> int:
    return KeptMessage.objects.filter(id__in=kept_ids).delete()[0]
