"""Each tenant's feed: the notifications that had no URL."""

from datetime import timedelta
from typing import Any

from pydantic import Field

from taskhub import clock, conf
from taskhub.models.files import FeedEntry
from taskhub.store import db, payloads

_ENTRY_BYTES = 32 * 1024  # a page of the feed shows its entries whole


class Feed(conf.Section):
    feed_days: float = Field(default=30, gt=0, le=36_500)


def add(tenant: str, task_id: str, content: dict[str, Any]) -> None:
    """A task has one entry, however many attempts it takes."""
    row = (task_id, tenant, clock.now(), payloads.encode(content, "notification", _ENTRY_BYTES, str))
    db.insert("taskhub_feedentry", "task_id, tenant, created_at, content", [row], db.keep_existing("task_id"))


def forget_old(limit: int) -> int:
    old = FeedEntry.objects.filter(created_at__lt=clock.utcnow() - timedelta(days=Feed.get().feed_days))
    task_ids = list(old.values_list("task_id", flat=True)[:limit])
    if task_ids:
        FeedEntry.objects.filter(task_id__in=task_ids).delete()
    return len(task_ids)
