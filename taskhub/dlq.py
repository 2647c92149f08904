"""Working the dead-letter queue from Python. Every function that takes `filters` takes the fields of `Filters`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from taskhub.celery import edits, types
from taskhub.celery.inputs import Input, Limit, Lower, Name
from taskhub.celery.submissions import Moment
from taskhub.dead_letter_policy import DeadLetterPolicy
from taskhub.errors import InvalidInput
from taskhub.models import Count, Task
from taskhub.models.dead import DeadLetterJob as Job
from taskhub.models.dead import DeadLetterRule
from taskhub.rates import Rate
from taskhub.store import dead_letter_jobs, dead_letters, queue_names, transitions
from taskhub.store.dead_letters import Entry, Group
from taskhub.store.records import check_queue

_EXPORT_BATCH = 100
_camel = cache(to_camel)


def _rate(rate: Any) -> str:
    text = str(rate).strip()
    text = f"{text}/s" if text.isdigit() else text
    Rate.parse(text[:32])
    return text[:32]


class Filters(Input):
    tenant: Annotated[Name, Lower] | None = None
    type: Name | None = None
    queue: Name | None = None
    group: Annotated[Name, Lower] | None = None
    cause: Annotated[Literal["exception", "timeout", "crash", "cancelled"], Lower] | None = None
    since: Moment | None = Field(default=None, description="Died at or after this time.")
    until: Moment | None = Field(default=None, description="Died before this time.")
    ids: list[Name] | None = Field(default=None, max_length=1000, description="Only these tasks.")

    def given(self) -> dict[str, Any]:
        filters = self.model_dump(include=set(Filters.model_fields), exclude_none=True)
        if self.type:
            filters["type"] = _spelt_as_stored(self.type, self.tenant)
        return filters


def _spelt_as_stored(name: str, tenant: str | None) -> str:
    lanes = Count.objects.filter(status="dead", **({"tenant": tenant} if tenant else {}))
    alike = {stored for stored in lanes.values_list("type", flat=True).distinct() if stored.lower() == name.lower()}
    return alike.pop() if len(alike) == 1 and name not in types.known() else name


class Order(Filters):
    """A replay or a purge."""

    dry_run: bool = Field(default=False, description="Only count the tasks.")
    limit: Limit | None = Field(default=None, description="Take at most this many, those that died first.")
    rate: Annotated[str, BeforeValidator(_rate)] | None = Field(default=None, description="A pace, such as 100/s.")

    def carry_out(self, action: str, actor: str) -> Job:
        job = dead_letter_jobs.plan(action, self.given(), self.limit, self.rate or "", actor)
        return job if self.dry_run else dead_letter_jobs.start(job)


def groups(*, limit: int = 100, **filters: Any) -> list[Group]:
    """Dead tasks by type and error, the largest group first."""
    return dead_letters.groups(Filters.of(filters).given(), limit)


def latest(*, limit: int = 100, **filters: Any) -> list[Entry]:
    """Dead tasks, the latest death first."""
    return dead_letters.entries(list(dead_letters.matching(Filters.of(filters).given()).order_by("-id")[:limit]))


def replay(*, actor: str = "python", **order: Any) -> Job:
    """Run dead tasks again. Takes filters, `limit`, `rate` and `dry_run`; the job's `total` says how many match."""
    return Order.of(order).carry_out(Job.Action.REPLAY, actor)


def purge(*, actor: str = "python", **order: Any) -> Job:
    """Delete dead tasks, with their history. Takes what `replay` does."""
    return Order.of(order).carry_out(Job.Action.PURGE, actor)


def cancel(job: Job | str, *, actor: str = "python") -> bool:
    """Stop a replay or a purge. False if it has ended already."""
    return dead_letter_jobs.cancel(job if isinstance(job, str) else job.id, actor)


def edit(task_id: str, payload: Any, *, actor: str = "python", public_only: bool = False) -> bool:
    """Replay one task with another payload. False if it is not dead."""
    task = Task.objects.filter(id=task_id, status="dead").first()
    if task is None:
        return False
    edited = edits.with_payload(task, payload, public_only)
    if public_only:
        queue_names.check(task.tenant, {edited.queue})
    return bool(transitions.replay([task.id], actor, edited))


def export(**filters: Any) -> Iterator[dict[str, Any]]:
    """Each dead task with its payload and traceback, the latest death first."""
    letters = dead_letters.matching(Filters.of(filters).given()).order_by("-id")
    batch = list(letters[:_EXPORT_BATCH])
    while batch:
        yield from in_full(dead_letters.entries(batch))
        batch = list(letters.filter(id__lt=batch[-1].id)[:_EXPORT_BATCH])


def as_json(found: Entry | Group) -> dict[str, Any]:
    return {_camel(name): value for name, value in found._asdict().items()}


def in_full(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    traces, shown = dead_letters.tracebacks(entries), dead_letters.shown_payloads(entries)
    return [
        {**as_json(entry), "payload": shown[entry.id], "traceback": traces.get(entry.id, "")}
        for entry in entries
        if entry.id in shown
    ]


class Rule(NamedTuple):
    kind: str  # type or queue
    name: str
    policy: DeadLetterPolicy
    declared: bool  # it comes from code


def policies() -> dict[tuple[str, str], Rule]:
    """The policies in force, by kind and name. An operator's policy for a type replaces the one in its code."""
    rules = [
        Rule("type", name, kind.declared.dead_letters, True)
        for name, kind in types.known().items()
        if kind.declared.dead_letters
    ]
    for row in DeadLetterRule.objects.all():
        rules.append(Rule(row.kind, row.name, DeadLetterPolicy.model_validate_json(row.policy), False))
    return {(rule.kind, rule.name): rule for rule in rules}


def set_policy(policy: DeadLetterPolicy | None, *, type: str | None = None, queue: str | None = None) -> None:
    """Give a type or a queue a policy, which also applies to the tasks that are dead already. None removes it."""
    if (type is None) == (queue is None):
        raise InvalidInput.of("type", "Name either a type or a queue, and not both.")
    kind, name = ("queue", check_queue(queue or "")) if type is None else ("type", type)
    # A type that has left the code can still lose its policy.
    if kind == "type" and (policy or (kind, name) not in policies()):
        name = types.find(name, public_only=False).name
    if policy is None:
        DeadLetterRule.objects.filter(kind=kind, name=name).delete()
    else:
        DeadLetterRule.objects.update_or_create(kind=kind, name=name, defaults={"policy": policy.model_dump_json()})
