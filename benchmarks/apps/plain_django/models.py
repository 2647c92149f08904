import uuid

from django.db import models


class Task(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    type = models.CharField(max_length=100)
    payload = models.JSONField()
    priority = models.PositiveSmallIntegerField(default=5)
    status = models.CharField(max_length=20, default="queued", editable=False, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Event(models.Model):
    task = models.ForeignKey(Task, on_delete=models.CASCADE)
    event = models.CharField(max_length=20)
    at = models.DateTimeField(auto_now_add=True)
