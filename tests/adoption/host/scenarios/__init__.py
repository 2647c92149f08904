"""What Celery's user guide shows, as functions that return what they saw."""
