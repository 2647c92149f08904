from io import BytesIO

import pytest
from django.db import transaction

from taskhub.models import Task
from taskhub.models.files import StoredFile
from taskhub.store import files, transitions
from taskhub.store.records import NewTask
from tasks import file_write
from tests.servers import wait_for

on_both_stacks = pytest.mark.parametrize("running_service", ["embedded", "mysql"], indirect=True)


@pytest.fixture
def served(service, settings):
    """The service, with this process's API reading its storage."""
    settings.TASKHUB_HOME = service.cluster.folder / "home"
    return service


def content(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)


@on_both_stacks
def test_a_file_is_listed_and_downloaded_by_its_tenant_alone(served, owner, outsider, operator, stranger):
    name = 'Grüße "1" 100%?#.html'
    task = served.run("file_write", {"filename": name, "content": "<script>é</script>"}, tenant=owner.tenant)
    [listed] = owner.get(f"/api/tasks/{task.id}/files").json()["results"]
    assert (listed["name"], listed["size"], listed["url"]) == (name, 19, task.result["path"])
    download = owner.get(listed["url"], headers={"Accept": "text/html"})
    assert content(download) == content(operator.get(listed["url"])) == "<script>é</script>".encode()
    assert download["Content-Disposition"].startswith("attachment;")
    assert "sandbox" in download["Content-Security-Policy"]
    for path in (listed["url"], f"/api/tasks/{task.id}/files"):
        assert (outsider.get(path).status_code, stranger.get(path).status_code) == (404, 401)
    assert owner.get(f"/api/tasks/{task.id}/files/other.txt").status_code == 404

    served.file(task).unlink()
    assert "TASKHUB_STORAGE" in owner.get(listed["url"]).json()["message"]


@on_both_stacks
def test_a_file_goes_when_its_task_is_deleted_and_not_before(service):
    kept, deleted = (service.run("file_write", {"filename": "a.txt", "content": "a"}) for _ in range(2))
    path = service.file(deleted)
    with transaction.atomic():
        transitions.delete([kept.id])
        transaction.set_rollback(True)
    transitions.delete([deleted.id])
    wait_for(lambda: not StoredFile.objects.filter(task_id=None).exists(), "the dispatcher to remove the file")
    assert (path.exists(), service.file(kept).exists()) == (False, True)


@on_both_stacks
def test_a_name_cannot_hold_a_path(service, owner):
    for name in ("../x", "/tmp/x", "..\\x", "..", " ", "a\nb", "a\0b", "x" * 201):
        refused = owner.post("/api/tasks", {"type": "file_write", "payload": {"filename": name, "content": ""}})
        assert (refused.status_code, list(refused.json()["fields"])) == (400, ["payload.filename"])
    task = service.finished(file_write.delay("../x", ""))
    assert (task.status, task.attempts) == ("dead", 1)


def test_only_the_latest_attempt_can_replace_a_file(database, settings, tmp_path):
    location = {"location": tmp_path}
    settings.TASKHUB_STORAGE = {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": location}
    [task] = transitions.submit([NewTask("echo", "{}", "default")])
    Task.objects.update(status="running", claim=2)
    saves = [(2, b"first"), (2, b"second"), (1, b"stale")]
    assert [files.save("default", task.id, claim, "a", BytesIO(data), "") for claim, data in saves] == [5, 6, None]
    files.remove_discarded(10)
    assert [path.read_bytes() for path in tmp_path.glob("default/*/*")] == [b"second"]
    assert files.of_task(task.id).get().size == 6
