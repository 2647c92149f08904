"""Every change of a task's state.

Each is a conditional UPDATE, or an UPDATE of rows that it has locked and checked, with its audit trail in the same
transaction. A change puts the row in Stage.CHANGED, where the dispatcher's tally finds it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from taskhub import clock
from taskhub.backoff import Backoff
from taskhub.models import WAITING, Attempt, DeadLetter, Event, Log, Stage, Task
from taskhub.store import audit, backlog, counts, db, deaths, idempotency, ids, payloads, signals, tally
from taskhub.store.locking import lock
from taskhub.store.records import Claim, Failure, NewTask, Report, Retry, Sent, Submitted, Success

_CHANGED = f"stage = {Stage.CHANGED}, wake_at = NULL"
_FILED = f"stage = {Stage.FINISHED}, counted = 'succeeded', listed = 'succeeded', place = %s"
_UNCLAIMED = f"status = 'queued' AND stage = {Stage.SENT} AND token = %s"
_LEASED = "EXISTS (SELECT 1 FROM taskhub_worker w WHERE w.id = %s)"
# Only the holder of the latest claim may record an attempt.
FENCE = "status = 'running' AND claim = %s"


def submit(tasks: Sequence[NewTask]) -> list[Submitted]:
    """(new) → scheduled | queued. All or none, in the caller's transaction if there is one."""
    if len(tasks) == 1 and tasks[0].idempotency_key is None and not tasks[0].depends_on:
        _insert(tasks)
        return [Submitted(tasks[0].id, False)]
    if db.connection().in_atomic_block and any(task.idempotency_key is not None for task in tasks):
        with db.atomic():  # a caller who catches a conflict must not keep the other keys
            return _submit_once(tasks)
    return _submit_once(tasks)


@db.transactional
def _submit_once(tasks: Sequence[NewTask]) -> list[Submitted]:
    repeats = idempotency.reserve(tasks)
    _insert(new := [task for task in tasks if task.id not in repeats])
    if dependents := [task for task in new if task.depends_on]:
        signals.depending.send(Task, tasks=dependents)
    return [Submitted(repeats.get(task.id, task.id), task.id in repeats) for task in tasks]


def _insert(tasks: Sequence[NewTask]) -> None:
    now = clock.now()
    rows: list[tuple[Any, ...]] = []
    for t in tasks:
        t.created_at = now
        due = now if t.run_at is None else max(t.run_at, now)
        status = "scheduled" if t.blocked or due > now else "queued"
        lane = ids.lane(t.queue, t.tenant, t.type, t.priority)
        rows.append((
            t.id, t.tenant, t.type, t.queue, t.priority, status, t.max_retries, t.actor, now,
            None if t.blocked else due, lane, due, t.codec, t.positional, t.payload,
        ))  # fmt: skip
    columns = (
        "id, tenant, type, queue, priority, status, max_retries, actor, created_at, "
        "run_at, lane, place, codec, positional, payload"
    )
    # Few tasks have these, and the driver takes as long over a NULL as over a value.
    if any(t.options or t.watched or t.expires_at is not None or t.idempotency_key or t.body for t in tasks):
        columns += ", watched, expires_at, idempotency_key, body, options"
        rows = [
            (*row, t.watched, t.expires_at, t.idempotency_key, t.body, payloads.dump(t.options) if t.options else None)
            for row, t in zip(rows, tasks, strict=True)
        ]
    db.insert("taskhub_task", columns, rows)


def release(task_ids: Sequence[str], run_at: int | None = None) -> int:
    """Give a due time to tasks that were submitted as `blocked`."""
    return db.execute(
        f"UPDATE {{by_id}} SET run_at = %s, {_CHANGED} WHERE status = 'scheduled' AND run_at IS NULL AND id IN (...)",
        (max(run_at or 0, clock.now()),),
        task_ids,
    )


@db.transactional
def block_again(task_ids: Sequence[str]) -> list[str]:
    """cancelled → scheduled, to wait for `release`: what they depend on was replayed. Returns the ids."""
    tasks = lock(task_ids, lambda task: task.status == "cancelled")
    _update(tasks, "status = 'scheduled', run_at = NULL, finished_at = NULL")
    audit.record(tasks, "replayed")
    return [task.id for task in tasks]


@db.transactional
def step_aside(task_id: str, claim_id: int, report: Report) -> str | None:
    """running → scheduled | cancelled, by Celery's `replace`. The row waits to be resubmitted as its replacement."""
    for task in lock([task_id], lambda task: task.status == "running" and task.claim == claim_id):
        audit.save_attempt(task, Failure("replaced", "", ""), report)
        if task.cancel_requested:
            _finish([task], "cancelled")
            return "cancelled"
        _update([task], "status = 'scheduled', run_at = NULL, expires_at = NULL")
        return "scheduled"
    return None


@db.transactional
def resubmit(new: NewTask) -> bool:
    """finished | stepped aside → scheduled | queued, as another task with the same id. The history stays."""
    for task in lock(
        [new.id], lambda task: task.tenant == new.tenant and (task.finished_at is not None or task.stepped_aside)
    ):
        if task.status == "succeeded":
            audit.save_attempt(task, Failure("succeeded", "", ""), None)
        kept = {name: value for name, value in (payloads.load(task.options) or {}).items() if name == "callbackUrl"}
        _replace(task, replace(new, options={**kept, **new.options}))
        now = clock.now()
        due = max(new.run_at or 0, now)
        _update(
            [task],
            "status = %s, run_at = %s, expires_at = %s, max_retries = %s, watched = %s, cancel_requested = %s, "
            "retries = 0, finished_at = NULL, error = NULL, result = NULL, result_body = NULL",
            *("scheduled" if due > now else "queued", due, new.expires_at, new.max_retries),
            *(new.watched or bool(kept), False),
        )
        audit.record([task], "resubmitted", new.actor, {"type": new.type})
        if task.finished_at:
            DeadLetter.objects.filter(task_id=task.id).delete()
            signals.replayed.send(Task, tasks=list(Task.objects.filter(id=task.id)))
        return True
    return False


def promote(task_ids: Sequence[str]) -> int:
    """scheduled | retrying → queued."""
    return db.execute(
        f"UPDATE {{by_id}} SET status = 'queued', {_CHANGED} WHERE status IN ('scheduled', 'retrying') AND id IN (...)",
        ids=task_ids,
    )


def send(task_ids: Sequence[str], token: int) -> int:
    """queued → sent. Only a message with this token can start them."""
    return db.execute(
        f"UPDATE {{by_id}} SET stage = {Stage.SENT}, token = %s, wake_at = NULL "
        f"WHERE stage = {Stage.READY} AND id IN (...)",
        (token,),
        task_ids,
    )


def send_singly(tokens: Mapping[str, int]) -> None:
    """`send` for tasks that each have a message, and so a token, of their own."""
    for batch in db.batches(list(tokens.items()), 64):
        db.execute(
            f"UPDATE {{by_id}} SET stage = {Stage.SENT}, token = CASE id {'WHEN %s THEN %s ' * len(batch)}END, "
            f"wake_at = NULL WHERE stage = {Stage.READY} AND id IN (...)",
            [value for pair in batch for value in pair],
            [task_id for task_id, _ in batch],
        )


def hand_back(task_ids: Sequence[str], token: int) -> int:
    """sent → queued, at no charge."""
    return db.execute(f"UPDATE {{by_id}} SET {_CHANGED} WHERE {_UNCLAIMED} AND id IN (...)", (token,), task_ids)


def claim(task_ids: Sequence[str], claim: Claim) -> int:
    """sent → running, if the worker still has its lease. Safe to repeat after an uncertain commit."""
    return db.execute(
        "UPDATE {by_id} SET status = 'running', attempts = %s, claim = %s, reruns = %s, worker_id = %s, worker = %s, "
        f"started_at = %s, progress = NULL, room = '' WHERE (({_UNCLAIMED}) OR (status = 'running' AND claim = %s)) "
        f"AND {_LEASED} AND id IN (...)",
        (
            *(claim.attempt, claim.id, claim.reruns, claim.worker_id, claim.worker, clock.now()),
            *(claim.token, claim.id, claim.worker_id),
        ),
        task_ids,
    )


@db.transactional
def unclaim(task_ids: Sequence[str], claim_id: int) -> None:
    """running → queued | cancelled, for members of a bundle that were claimed together and never started."""
    tasks = lock(task_ids, lambda task: task.status == "running" and task.claim == claim_id)
    for task in tasks:
        if task.cancel_requested:  # the request would be hidden, and then turn up in a later attempt of that number
            Event.objects.filter(task_id=task.id, attempt=task.attempts).update(attempt=task.attempts - 1)
        task.attempts -= 1
    _update(tasks, "status = 'queued', attempts = attempts - 1, started_at = NULL, worker = ''")
    _finish([task for task in tasks if task.cancel_requested], "cancelled")


@db.transactional
def report(task_id: str, claim: Claim, report: Report) -> None:
    """Save a running attempt's progress and log."""
    if db.execute(
        f"UPDATE {{by_id}} SET progress = %s WHERE {FENCE} AND id = %s", (report.progress, claim.id, task_id)
    ):
        audit.save_logs({task_id: report.log}, claim.attempt)


def succeed(success: Success, claim: Claim, watched: bool = False) -> int:
    """running → succeeded. It wins over a cancellation that was asked for meanwhile."""
    if watched or success.report.log:
        return _succeed_and_follow(success, claim, watched)
    return _succeed([success], claim, clock.now())


@db.transactional
def _succeed_and_follow(success: Success, claim: Claim, watched: bool) -> int:
    if not _succeed([success], claim, clock.now()):
        return 0
    _save_logs([success], claim)
    if watched:
        signals.finished.send(Task, tasks=list(Task.objects.filter(id=success.task_id)))
    return 1


@db.transactional
def succeed_together(successes: Sequence[Success], claim: Claim, bundle: Sequence[Sent], started_at: int) -> None:
    """`succeed` for unwatched members of a bundle, filed at once, so that the tally need not visit each row."""
    now, won = clock.now(), {success.task_id for success in successes}
    if _succeed(successes, claim, now, filed=True) < len(won):
        sql = "SELECT id FROM {by_id} WHERE claim = %s AND finished_at = %s AND id IN (...)"
        won = {row[0] for row in db.query(sql, (claim.id, now), list(won))}
    if won:
        tally.leave_receipt([task for task in bundle if task.id in won], claim.id, started_at, now)
    _save_logs([success for success in successes if success.task_id in won], claim)


def _succeed(successes: Sequence[Success], claim: Claim, now: int, filed: bool = False) -> int:
    filing, times = (_FILED, [now, now]) if filed else (_CHANGED, [now])

    def save(batch: Sequence[Success], result: str, *results: str) -> int:
        return db.execute(
            f"UPDATE {{by_id}} SET status = 'succeeded', {filing}, error = NULL, finished_at = %s, "
            f"result = {result}, result_body = %s, progress = %s WHERE {FENCE} AND id IN (...)",
            (*times, *results, batch[0].result_body, batch[0].report.progress, claim.id),
            [success.task_id for success in batch],
        )

    if len({(success.result, success.result_body, success.report.progress) for success in successes}) == 1:
        return save(successes, "%s", successes[0].result)
    saved = sum(save([success], "%s", success.result) for success in successes if not is_plain(success))
    for batch in db.batches([success for success in successes if is_plain(success)], 64):
        pairs = [value for success in batch for value in (success.task_id, success.result)]
        saved += save(batch, f"CASE id {'WHEN %s THEN %s ' * len(batch)}END", *pairs)
    return saved


def is_plain(success: Success) -> bool:
    """Whether a success is small and simple enough to share a statement."""
    small = len(success.result) + len(success.report.log) < 10_000
    return small and success.result_body is None and success.report.progress is None


def succeed_and_claim(success: Success, next_id: str, claim: Claim) -> int:
    """`succeed` for a plain, unwatched task and `claim` for the next of its bundle, in one update and one commit.

    The lease is not checked again, which would cost a sixth more: the bundle's first claim did that moments ago, and
    if the worker has been silent since, the dispatcher has taken the rest of the bundle back.
    """
    return (_hand_over_with_log if success.report.log else _hand_over)(success, next_id, claim)


@db.transactional
def _hand_over_with_log(success: Success, next_id: str, claim: Claim) -> int:
    matched = _hand_over(success, next_id, claim)
    if matched == 2 or backlog.held([success.task_id], claim.id, "succeeded"):
        _save_logs([success], claim)
    return matched


def _hand_over(success: Success, next_id: str, claim: Claim) -> int:
    now, ending = clock.now(), "CASE status WHEN 'running' THEN"
    leftovers = f"error = {ending} NULL ELSE error END, progress = NULL, " if claim.attempt > 1 else ""
    return db.execute(
        f"UPDATE {{by_id}} SET stage = {ending} {Stage.CHANGED} ELSE stage END, finished_at = {ending} %s END, "
        f"result = {ending} %s END, started_at = {ending} started_at ELSE %s END, "
        f"{leftovers}attempts = %s, claim = %s, reruns = %s, worker_id = %s, worker = %s, room = '', "
        f"status = {ending} 'succeeded' ELSE 'running' END "  # last: MySQL assigns from left to right
        f"WHERE (id = %s AND {FENCE}) OR (id = %s AND {_UNCLAIMED})",
        (
            *(now, success.result, now, claim.attempt, claim.id, claim.reruns, claim.worker_id, claim.worker),
            *(success.task_id, claim.id, next_id, claim.token),
        ),
    )


def _save_logs(successes: Sequence[Success], claim: Claim) -> None:
    audit.save_logs({success.task_id: success.report.log for success in successes}, claim.attempt)


@db.transactional
def fail(
    task_id: str, claim_id: int, failure: Failure, retry: Retry | None, report: Report | None = None
) -> str | None:
    """running → retrying | dead | cancelled. Returns the new status, or None if the claim no longer holds."""
    for task in lock([task_id], lambda task: task.status == "running" and task.claim == claim_id):
        return _end_attempt(task, failure, retry, report)
    return None


@db.transactional
def interrupt(
    task_ids: Sequence[str], claim_id: int, failure: Failure, may_rerun: bool = True, report: Report | None = None
) -> int:
    """running → retrying | dead | cancelled, for attempts whose process is gone. They run again only where allowed."""
    tasks = lock(task_ids, lambda task: task.status == "running" and task.claim == claim_id, wait=False)
    for task in tasks:
        retry = None
        if len(tasks) > 1:  # claimed together, so nobody knows which was at fault; each now runs alone
            retry = Retry(0, charged=False)
        elif may_rerun and task.retries < task.reruns:
            retry = Retry(Backoff(**(payloads.load(task.options) or {}).get("backoff", {})).wait(task.retries))
        _end_attempt(task, failure, retry, report if len(tasks) == 1 else None)
    return len(tasks)


def _end_attempt(task: Task, failure: Failure, retry: Retry | None, report: Report | None) -> str:
    audit.save_attempt(task, failure, report)
    task.error = payloads.dump({**failure.summary(), **failure.extra})
    left, values = "error = %s, progress = %s", (task.error, task.progress if report is None else report.progress)
    if retry and not task.cancel_requested:
        if retry.replacement:
            _replace(task, retry.replacement)
        due = clock.after(retry.wait)
        again = "status = 'retrying', retries = retries + %s, run_at = %s"
        _update([task], f"{left}, {again}", *values, int(retry.charged), due)
        detail = {"waitSeconds": round(retry.wait, 3), "runAt": clock.to_datetime(due).isoformat()}
        audit.record([task], "retrying", detail=detail)
        return "retrying"
    _update([task], left, *values)
    if task.cancel_requested:
        _finish([task], "cancelled")
    else:
        deaths.record([task], failure)
        _finish([task], "dead", detail=failure.summary())
    return task.status


def _replace(task: Task, new: NewTask) -> None:
    """Give a locked task another type, other arguments, options, queue and priority."""
    lane = ids.lane(new.queue, task.tenant, new.type, new.priority)
    if lane != task.lane:
        counts.remove([task])
        task.counted = "moved" if task.counted else ""
    _update(
        [task],
        "queue = %s, priority = %s, lane = %s, counted = %s, codec = %s, positional = %s, payload = %s, body = %s, "
        "type = %s, options = %s",
        *(new.queue, new.priority, lane, task.counted, new.codec, new.positional, new.payload, new.body),
        *(new.type, payloads.dump(new.options)),
    )


@db.transactional
def cancel(task_ids: Sequence[str], actor: str = "", detail: dict[str, Any] | None = None) -> list[str]:
    """waiting → cancelled. A running task is flagged, for its worker to stop. Returns the ids of both kinds."""
    tasks = lock(task_ids, lambda task: task.status in (*WAITING, "running"))
    _finish([task for task in tasks if task.status in WAITING], "cancelled", actor, detail)
    running = [task for task in tasks if task.status == "running" and not task.cancel_requested]
    Task.objects.filter(id__in=[task.id for task in running]).update(cancel_requested=True)
    audit.record(running, "cancel_requested", actor)
    return [task.id for task in tasks]


@db.transactional
def expire(task_ids: Sequence[str]) -> int:
    """waiting → expired."""
    tasks = lock(task_ids, lambda task: task.status in WAITING)
    _finish(tasks, "expired")
    return len(tasks)


@db.transactional
def replay(
    task_ids: Sequence[str], actor: str = "", replacement: NewTask | None = None, among: Sequence[str] = ("dead",)
) -> list[str]:
    """dead (or another status `among` those given) → queued, with a fresh retry budget. Returns the ids replayed."""
    tasks = lock(task_ids, lambda task: task.status in among)
    if replacement:
        for task in tasks:
            _replace(task, replacement)
    _update(
        tasks,
        "status = 'queued', retries = 0, cancel_requested = %s, run_at = %s, expires_at = NULL, finished_at = NULL",
        *(False, clock.now()),
    )
    DeadLetter.objects.filter(task_id__in=[task.id for task in tasks]).delete()
    audit.record(tasks, "replayed", actor, {"edited": True} if replacement else None)
    if tasks:
        for task in tasks:
            task.status = "queued"
        signals.replayed.send(Task, tasks=tasks)
    return [task.id for task in tasks]


@db.transactional
def delete(task_ids: Sequence[str], actor: str = "", among: Sequence[str] | None = None) -> list[str]:
    """Remove tasks that are not running (or only those `among` some statuses), with their history."""
    tasks = lock(task_ids, lambda task: task.status != "running" and (among is None or task.status in among))
    _finish([task for task in tasks if task.status in WAITING], "cancelled", actor)  # so that nothing waits for them
    gone = [task.id for task in tasks]
    if gone:
        signals.deleted.send(Task, task_ids=gone)
        counts.remove(tasks)
        idempotency.outlive(tasks)
        for table in (Attempt, Event, Log, DeadLetter):
            db.execute(f"DELETE FROM {table._meta.db_table} WHERE task_id IN (...)", ids=gone)
        db.delete("taskhub_task", gone)
    return gone


def _update(tasks: Sequence[Task], assignments: str, *params: Any) -> None:
    if tasks:
        db.execute(f"UPDATE {{by_id}} SET {assignments}, {_CHANGED} WHERE id IN (...)", params, [t.id for t in tasks])


def _finish(tasks: Sequence[Task], status: str, actor: str = "", detail: dict[str, Any] | None = None) -> None:
    if tasks:
        now = clock.now()
        _update(tasks, "status = %s, finished_at = %s", status, now)
        for task in tasks:
            task.status, task.finished_at = status, clock.to_datetime(now)
        audit.record(tasks, status, actor, detail)
        signals.finished.send(Task, tasks=tasks)
