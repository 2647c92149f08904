"""Notifications that have no URL."""

from datetime import timedelta

import pytest

from taskhub import clock
from taskhub.models.files import FeedEntry
from taskhub.store import feed


@pytest.mark.parametrize("running_service", ["embedded", "mysql"], indirect=True)
def test_the_feed_shows_a_tenant_its_own_notifications(service, owner, outsider):
    first = service.run("notification", "First 🎉", tenant=owner.tenant)
    service.run("notification", {"message": "Second", "title": "T", "data": [1]}, tenant=owner.tenant)
    page = owner.get("/api/feed", limit=1).json()
    assert [(entry["title"], entry["message"], entry["data"]) for entry in page["results"]] == [("T", "Second", [1])]
    rest = owner.get("/api/feed", cursor=page["next"]).json()["results"]
    assert [(entry["taskId"], entry["message"]) for entry in rest] == [(first.id, "First 🎉")]
    assert outsider.get("/api/feed").json()["results"] == []
    assert "the limit is 32,768" in service.run("notification", "x" * 40_000).error["message"]


def test_the_feed_has_one_entry_for_a_task_and_forgets_old_ones(database):
    for task_id in ("old", "new", "new"):
        feed.add("default", task_id, {"message": "Hi"})
    FeedEntry.objects.filter(task_id="old").update(created_at=clock.utcnow() - timedelta(days=31))
    assert feed.forget_old(10) == 1
    assert [entry.task_id for entry in FeedEntry.objects.all()] == ["new"]
