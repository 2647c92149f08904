"""A user's project, as docs/django-tasks.md and docs/testing.md describe it."""

import os
from pathlib import Path

from celery import Celery

import taskhub
from taskhub.broker import filesystem

app = Celery("site_project", broker="filesystem://")
app.conf.broker_transport = filesystem.TRANSPORT
app.conf.broker_transport_options = filesystem.options(Path(os.environ["HOST_FOLDER"], "broker"))
app.autodiscover_tasks()
taskhub.install(app)
