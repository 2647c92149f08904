"""The pytest plugin. Every pytest run beside taskhub loads it, so it does nothing until its fixture is asked for."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

import pytest


def _has_pytest_django(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("django")


def pytest_itemcollected(item: pytest.Item) -> None:
    """This early, because pytest-django prepares only the settings and databases that it finds after collecting."""
    if "task_queue" in getattr(item, "fixturenames", ()):
        from django.apps import apps

        if not apps.ready:
            import_module("taskhub.standalone").setup()
        if _has_pytest_django(item.config) and not item.get_closest_marker("django_db"):
            item.add_marker("django_db")


@pytest.fixture
def task_queue(request: pytest.FixtureRequest) -> ModuleType:
    """`taskhub.testing`, on a test database that is rolled back after the test."""
    request.getfixturevalue("db" if _has_pytest_django(request.config) else "_taskhub_transaction")
    return import_module("taskhub.testing")


@pytest.fixture(scope="session")
def _taskhub_database() -> Iterator[None]:
    from django.test import utils

    utils.setup_test_environment()
    databases = utils.setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    yield
    utils.teardown_databases(databases, verbosity=0)
    utils.teardown_test_environment()


@pytest.fixture
def _taskhub_transaction(_taskhub_database: None) -> Iterator[None]:
    from taskhub.store import db

    with db.atomic():
        yield
        db.connection().set_rollback(True)
