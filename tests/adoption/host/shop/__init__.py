"""A Django and Celery project as one might find it. With HOST_TASKHUB set, it has taskhub's two lines."""

from shop.celery import app as app
