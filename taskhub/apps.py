from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from taskhub import conf

# Modules that react to the store's signals. Every process loads them, since any process may finish a task.
RECEIVERS = [
    "taskhub.builtin.callbacks",
    "taskhub.celery.receivers",
    "taskhub.store.dependencies",
    "taskhub.store.files",
    "taskhub.store.limits",
    "taskhub.store.stats",
]


class TaskhubConfig(AppConfig):
    name = "taskhub"
    verbose_name = "taskhub"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in RECEIVERS:
            import_module(module)
        conf.check()
        post_migrate.connect(create_fixed_rows, sender=self)


def create_fixed_rows(using: str, **_: Any) -> None:
    from django.db import connections

    from taskhub.models import DEFAULT_TENANT, Leader, Tenant

    if using == conf.settings().database and Leader._meta.db_table in connections[using].introspection.table_names():
        Tenant.objects.get_or_create(name=DEFAULT_TENANT)
        Leader.objects.get_or_create(id=1)
