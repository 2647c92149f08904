"""The task API that a team writes for itself: a ModelSerializer, task and audit rows, and a Celery message."""
