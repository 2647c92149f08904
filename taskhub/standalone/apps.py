from importlib import import_module

from django.apps import AppConfig


class StandaloneConfig(AppConfig):
    name = "taskhub.standalone"
    label = "taskhub_standalone"

    def ready(self) -> None:
        import_module("taskhub.standalone.celery")
