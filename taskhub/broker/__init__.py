"""The broker: its queues and exchanges, the messages on them, and the embedded transport."""

RUN = "taskhub.run"  # the one Celery task that travels through the broker
