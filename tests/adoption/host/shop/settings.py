import json
import os

from kombu import Exchange, Queue

SECRET_KEY = "a host's own"
ROOT_URLCONF = "shop.urls"
ALLOWED_HOSTS = ["*"]
USE_TZ = False
TIME_ZONE = "Asia/Tokyo"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "api"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["HOST_FOLDER"] + "/shop.sqlite3"}}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.AllowAny"],
}

CELERY_ACCEPT_CONTENT = ["json", "pickle"]
CELERY_TIMEZONE = "Asia/Tokyo"
CELERY_TASK_ALLOW_ERROR_CB_ON_CHORD_HEADER = False
CELERY_WORKER_LOST_WAIT = 1
CELERY_TASK_QUEUES = [
    Queue("celery"),
    Queue("mail"),
    Queue("reports"),
    Queue("feeds", Exchange("news", type="direct"), routing_key="feed.import"),
]
CELERY_TASK_ROUTES = {"tasks.mail_*": {"queue": "mail"}}

if os.environ.get("HOST_TASKHUB"):
    INSTALLED_APPS += ["taskhub"]

for name, value in json.loads(os.environ["HOST_SETTINGS"]).items():
    if name in ("DATABASES", "INSTALLED_APPS"):
        value = DATABASES | value if name == "DATABASES" else INSTALLED_APPS + value
    globals()[name] = value
