"""The pytest plugin. Every pytest run beside taskhub loads it, so it does nothing until its fixture is asked for."""

import os
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

import pytest

_HAS_SETTINGS = pytest.StashKey[bool]()


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.stash[_HAS_SETTINGS] = "DJANGO_SETTINGS_MODULE" in os.environ


def _uses_pytest_django(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("django") and config.stash[_HAS_SETTINGS]


def pytest_itemcollected(item: pytest.Item) -> None:
    # pytest-django sets up only the databases that it sees tests ask for.
    wanted = "task_queue" in getattr(item, "fixturenames", ()) and _uses_pytest_django(item.config)
    if wanted and not item.get_closest_marker("django_db"):
        item.add_marker("django_db")


@pytest.fixture
def task_queue(request: pytest.FixtureRequest) -> ModuleType:
    """`taskhub.testing`, on a test database that is rolled back after the test."""
    request.getfixturevalue("db" if _uses_pytest_django(request.config) else "_taskhub_transaction")
    return import_module("taskhub.testing")


@pytest.fixture(scope="session")
def _taskhub_database() -> Iterator[None]:
    from django.test import utils

    from taskhub import standalone

    standalone.setup()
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
