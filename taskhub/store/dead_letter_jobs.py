"""Replays and purges by filter. A task leaves the queue in the transaction that counts it, so none is taken twice."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, QuerySet

from taskhub import clock
from taskhub.models import DeadLetter
from taskhub.models.dead import DeadLetterJob as Job
from taskhub.rates import Rate
from taskhub.store import db, dead_letters, ids, payloads, transitions

# Up to this many, with no rate, are done at once and need no dispatcher.
AT_ONCE = 100
# A job that was held up makes good no more lost time than this, so that it never comes back with a burst.
_CATCH_UP = timedelta(seconds=0.5)


def plan(action: str, filters: Mapping[str, Any], limit: int | None, rate: str, actor: str) -> Job:
    """An unsaved job for the tasks that are dead now; with a limit, for those that died first."""
    letters = dead_letters.matching(filters)
    found = letters.aggregate(total=Count("*"), last=Max("id"))
    if limit and found["total"] > limit:
        last = letters.order_by("id").values_list("id", flat=True)[limit - 1 : limit].first()
        found = {"total": limit, "last": last or found["last"]}
    return Job(
        id=ids.task_id(),
        tenant=filters.get("tenant"),
        action=action,
        last_letter=found["last"] or 0,
        total=found["total"],
        rate=rate,
        actor=actor,
        filters=payloads.dump(filters),
    )


@db.transactional
def start(job: Job) -> Job:
    job.save()
    if job.total == 0 or (job.total <= AT_ONCE and not job.rate):
        advance(job.id, list(letters_of(job).order_by("id").values_list("task_id", flat=True)[: job.total]), last=True)
        job.refresh_from_db()
    return job


def letters_of(job: Job) -> QuerySet[DeadLetter]:
    """Those that it has yet to take."""
    return dead_letters.matching(payloads.load(job.filters)).filter(id__lte=job.last_letter)


def running() -> QuerySet[Job]:
    return Job.objects.filter(finished_at__isnull=True)


def allowance(job: Job) -> int:
    """How many more tasks it may take at this moment."""
    left = job.total - job.done
    if not job.rate:
        return left
    behind = min(clock.utcnow() - job.due_at, _CATCH_UP).total_seconds()
    return 0 if behind < 0 else min(left, 1 + int(behind * Rate.parse(job.rate).per_second))


@db.transactional
def advance(job_id: str, task_ids: Sequence[str], last: bool = False) -> list[str]:
    """Replay or purge some of a job's tasks, unless it was cancelled. Returns the ids of those taken."""
    job = Job.objects.select_for_update().get(id=job_id)
    if job.finished_at:
        return []
    if job.action == Job.Action.REPLAY:
        taken = transitions.replay(task_ids, job.actor)
    else:
        taken = transitions.delete(task_ids, job.actor, among=("dead",))
    now = clock.utcnow()
    job.done += len(taken)
    if job.rate:
        job.due_at = max(job.due_at, now - _CATCH_UP) + timedelta(seconds=len(taken) / Rate.parse(job.rate).per_second)
    if last or job.done >= job.total:
        job.status, job.finished_at = Job.Status.FINISHED, now
    job.save(update_fields=["done", "due_at", "status", "finished_at"])
    return taken


def cancel(job_id: str, actor: str) -> bool:
    """Leave the rest of a job's tasks dead. False if it has ended already."""
    ended = {"status": Job.Status.CANCELLED, "cancelled_by": actor, "finished_at": clock.utcnow()}
    return bool(running().filter(id=job_id).update(**ended))
