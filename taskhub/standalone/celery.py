"""The standalone service's Celery app."""

import os
import sys
from importlib.util import find_spec

from celery import Celery
from django.conf import settings

import taskhub
from taskhub import standalone
from taskhub.broker import filesystem

os.environ.setdefault("DJANGO_SETTINGS_MODULE", standalone.SETTINGS)
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would load the whole web side into each worker

# Task modules are looked for in the current folder too, as with `celery -A`.
if os.getcwd() not in sys.path:
    sys.path.append(os.getcwd())

app = Celery("taskhub")
app.conf.update(
    broker_heartbeat=10,
    imports=[*(settings.TASKHUB_MODULES or (["tasks"] if find_spec("tasks") else [])), "taskhub.builtin.types"],
    task_default_queue="default",
    worker_hijack_root_logger=False,
    worker_redirect_stdouts_level="INFO",
)
if settings.TASKHUB_BROKER_URL:
    app.conf.broker_url = settings.TASKHUB_BROKER_URL
else:
    app.conf.broker_url = "filesystem://localhost"  # kombu warns at each connection to no host
    app.conf.broker_transport = filesystem.TRANSPORT
    app.conf.broker_transport_options = filesystem.options(settings.TASKHUB_HOME / "broker")
app.set_default()
taskhub.install(app)
