"""The chaos run: `python -m tests.chaos`. It acts only on servers and processes that it starts itself."""

import os

import django
from django.apps import apps

if not apps.ready:  # not under pytest
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
