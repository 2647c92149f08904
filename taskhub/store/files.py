"""Tasks' files: the bytes in a Django storage, and a row for each that says whose they are."""

import json
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, storages
from django.db.models import QuerySet
from django.dispatch import receiver
from pydantic import BeforeValidator

from taskhub import conf
from taskhub.models.files import StoredFile
from taskhub.store import db, signals
from taskhub.store.transitions import FENCE


class Files(conf.Section):
    home: Path = Path(".taskhub")
    # Shaped like an entry of Django's STORAGES. Never the default storage, which many sites serve to everyone.
    storage: Annotated[dict[str, Any], BeforeValidator(lambda v: json.loads(v) if isinstance(v, str) else v)] = {}


def storage() -> Storage:
    given = Files.get()
    if given.storage:
        return storages.create_storage(given.storage)
    return FileSystemStorage(Path(getattr(settings, "BASE_DIR", ""), given.home, "files"))


def save(tenant: str, task_id: str, claim_id: int, name: str, content: IO[bytes], content_type: str) -> int | None:
    """Store a running task's file, in place of any with its name. Returns the size, or None if the claim is lost."""
    token, keeper = secrets.token_hex(16), storage()
    size = content.seek(0, os.SEEK_END)  # which also counts what is still in its buffer
    content.seek(0)
    # The row comes first, so that what a crash leaves half written still goes when the task does.
    row = StoredFile.objects.create(
        task_id=task_id, name=name, path=f"{tenant}/{token[:2]}/{token}", content_type=content_type
    )
    path = keeper.save(row.path, File(content))
    if isinstance(keeper, FileSystemStorage):
        _flush(Path(keeper.location), path)
    if db.persistently(_publish, row, claim_id, path, size):
        return size
    keeper.delete(path)
    return None


def _flush(root: Path, path: str) -> None:
    """Put a file, and the folders that may have been made for it, on the disk before a commit says that it exists."""
    for entry in (Path(path), *Path(path).parents):
        descriptor = os.open(root / entry, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@db.transactional
def _publish(row: StoredFile, claim_id: int, path: str, size: int) -> bool:
    if not db.query(f"SELECT 1 FROM {{by_id}} WHERE {FENCE} AND id = %s {{lock}}", (claim_id, row.task_id)):
        return False
    StoredFile.objects.filter(task_id=row.task_id, name=row.name).exclude(id=row.id).update(task_id=None)
    StoredFile.objects.filter(id=row.id).update(path=path, size=size)
    return True


def of_task(task_id: str) -> QuerySet[StoredFile]:
    return StoredFile.objects.filter(task_id=task_id, size__isnull=False).order_by("name")


@receiver(signals.deleted)
def _discard(task_ids: Sequence[str], **_: Any) -> None:
    # The bytes go later: this transaction may yet roll back, and must not wait for a storage.
    db.execute("UPDATE taskhub_storedfile SET task_id = NULL WHERE task_id IN (...)", ids=task_ids)


def remove_discarded(limit: int) -> int:
    """Delete the bytes of replaced files and of deleted tasks' files. Safe to run twice at once."""
    discarded = dict(StoredFile.objects.filter(task_id=None).values_list("id", "path")[:limit])
    if discarded:
        keeper = storage()
        for path in discarded.values():
            with suppress(FileNotFoundError):
                keeper.delete(path)
        StoredFile.objects.filter(id__in=discarded).delete()
    return len(discarded)
