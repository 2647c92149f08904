"""taskhub as a service of its own: the Django project and Celery app around the `taskhub` app."""

import os

SETTINGS = "taskhub.standalone.settings"


def setup() -> None:
    """Make `.delay()` and the models usable in a script, with the service's own environment."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    django.setup()
