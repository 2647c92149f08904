"""The framework that the project uses: the `django-tasks` backport if that is an installed app, else Django's own."""

from importlib import import_module
from typing import Any

import django
from django.conf import settings

_BACKPORT = django.VERSION < (6, 0) or any(app.split(".")[0] == "django_tasks" for app in settings.INSTALLED_APPS)
_PACKAGE = "django_tasks" if _BACKPORT else "django.tasks"

base: Any = import_module(f"{_PACKAGE}.base")
backends: Any = import_module(f"{_PACKAGE}.backends.base")
exceptions: Any = import_module(f"{_PACKAGE}.exceptions")
signals: Any = import_module(f"{_PACKAGE}.signals")

InvalidTask = exceptions.InvalidTaskError if _BACKPORT else exceptions.InvalidTask
normalize_json = import_module("django_tasks.utils" if _BACKPORT else "django.utils.json").normalize_json
