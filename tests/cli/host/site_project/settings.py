import os

import django

SECRET_KEY = "for tests"
TIME_ZONE = "Asia/Tokyo"
USE_TZ = os.environ.get("HOST_USE_TZ") != "no"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "taskhub", "shop"]
if django.VERSION < (6, 0) or os.environ.get("HOST_BACKPORT"):
    INSTALLED_APPS.append("django_tasks")
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.path.join(os.environ["HOST_FOLDER"], "host.sqlite3"),
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
    }
}
FRAMEWORK = "django_tasks" if "django_tasks" in INSTALLED_APPS else "django.tasks"
TASKS = {
    "default": {"BACKEND": "taskhub.django_tasks.Backend", "QUEUES": ["default", "mail"]},
    "retrying": {"BACKEND": "taskhub.django_tasks.Backend", "OPTIONS": {"max_retries": 2}},
    "immediate": {"BACKEND": f"{FRAMEWORK}.backends.immediate.ImmediateBackend"},
}
