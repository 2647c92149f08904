import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")

app = Celery("shop", include=["tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

back_office = Celery("back_office", set_as_current=False, include=["tasks"])
back_office.config_from_object("django.conf:settings", namespace="CELERY")

if os.environ.get("HOST_TASKHUB"):
    import taskhub

    taskhub.install(app)
    taskhub.install(back_office)
