import os
from io import BytesIO

from taskhub.models import Task
from taskhub.store import files, transitions
from taskhub.store.records import NewTask


def test_a_file_and_its_folders_are_flushed_before_it_is_listed(sqlite, settings, tmp_path, monkeypatch):
    settings.TASKHUB_HOME = tmp_path
    [task] = transitions.submit([NewTask("echo", "{}", "default")])
    Task.objects.update(status="running", claim=1)
    listed_when_flushed, fsync = {}, os.fsync

    def watch(descriptor):
        listed_when_flushed[os.fstat(descriptor).st_ino] = files.of_task(task.id).exists()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watch)
    assert files.save("default", task.id, 1, "a", BytesIO(b"kept"), "") == 4
    root = tmp_path / "files"
    assert listed_when_flushed == {entry.stat().st_ino: False for entry in (root, *root.rglob("*"))}
