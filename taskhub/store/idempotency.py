"""Idempotency keys: one task for each (tenant, key)."""

import json
from collections.abc import Sequence
from hashlib import sha256

from taskhub import clock, conf
from taskhub.errors import IdempotencyConflict, InvalidInput
from taskhub.models import IdempotencyKey, Task
from taskhub.store import db, payloads
from taskhub.store.records import NewTask

KEPT_SECONDS = 24 * 3600


def digest(tenant: str, key: str) -> str:
    return sha256(f"{tenant}\0{key}".encode(errors="surrogatepass")).hexdigest()


def check(key: str) -> None:
    longest = conf.settings().max_key_length
    if not isinstance(key, str) or not 0 < len(key) <= longest:
        raise InvalidInput.of("idempotencyKey", f"It must be a string of 1 to {longest} characters.")
    if payloads.storable(key, longest) != key:
        raise InvalidInput.of("idempotencyKey", "It holds a NUL or half of a surrogate pair.")


def _fingerprint(task: NewTask) -> str:
    canonical = json.dumps(json.loads(task.payload), sort_keys=True)
    return sha256(f"{task.type}\0{canonical}".encode()).hexdigest()


def reserve(tasks: Sequence[NewTask]) -> dict[str, str]:
    """Take each task's key. Returns, for the id of each task whose key was taken already, the first task's id."""
    keyed = []
    for task in tasks:
        if task.idempotency_key is not None:
            check(task.idempotency_key)
            keyed.append((digest(task.tenant, task.idempotency_key), _fingerprint(task), task))
    # One order for everyone, so that two batches cannot wait for each other. The sort is stable: the first task wins.
    keyed.sort(key=lambda entry: entry[0])
    repeats = {}
    for batch in db.batches(keyed):
        rows = [(key, fingerprint, task.id) for key, fingerprint, task in batch]
        db.insert("taskhub_idempotencykey", "digest, fingerprint, task_id", rows, db.keep_existing("digest"))
        found = db.query(
            "SELECT digest, fingerprint, task_id FROM taskhub_idempotencykey WHERE digest IN (...) {lock}",
            ids=[row[0] for row in rows],
        )
        holders = {key: (fingerprint, task_id) for key, fingerprint, task_id in found}
        for key, fingerprint, task in batch:
            first_fingerprint, first_id = holders[key]
            if first_fingerprint != fingerprint:
                raise IdempotencyConflict(str(task.idempotency_key), first_id)
            if first_id != task.id:
                repeats[task.id] = first_id
    return repeats


def outlive(tasks: Sequence[Task]) -> None:
    """Keep the keys of tasks that are being deleted for another day."""
    digests = [digest(task.tenant, task.idempotency_key) for task in tasks if task.idempotency_key is not None]
    IdempotencyKey.objects.filter(digest__in=digests).update(forget_at=clock.to_datetime(clock.after(KEPT_SECONDS)))


def forget_old(limit: int) -> int:
    old = IdempotencyKey.objects.filter(forget_at__lt=clock.utcnow()).values_list("digest", flat=True)
    return IdempotencyKey.objects.filter(digest__in=list(old[:limit])).delete()[0]
