"""The pytest plugin. Every pytest run beside taskhub loads it, so it loads Django only if a test needs that."""

from collections.abc import Callable, Generator, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import pytest

from taskhub import standalone


def _has_pytest_django(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("django")


def _asks_for_database(item: pytest.Item) -> bool:
    """With taskhub's fixture, or in one of the ways that pytest-django knows."""
    by_fixture = {"task_queue", "django_db_setup"}.intersection(getattr(item, "fixturenames", ()))
    return bool(by_fixture or item.get_closest_marker("django_db") or hasattr(getattr(item, "cls", None), "databases"))


class _Guard:
    """With no Django project, the configured database is the service's own, whose workers would run a test's tasks."""

    def __init__(self) -> None:
        self._real: str | None = None
        self._unprepared = False

    def engage(self) -> None:
        from django.db import connection
        from django.db.backends.signals import connection_created

        self._real = connection.settings_dict["NAME"]
        connection_created.connect(self._watch)

    def _watch(self, connection: Any, **_: Any) -> None:
        if self._check not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, self._check)

    def _check(self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
        if self._unprepared or context["connection"].settings_dict["NAME"] == self._real:
            raise RuntimeError("A test that uses taskhub needs the fixture `task_queue`, which gives it a database.")
        return execute(sql, params, many, context)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Nor may it leave rows in the test database that another test has asked for."""
        self._unprepared = not _asks_for_database(item)
        try:
            return (yield)
        finally:
            self._unprepared = False


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This early, because a conftest.py may set Django up."""
    early_config.pluginmanager.register(guard := _Guard())
    standalone.on_default_settings.append(guard.engage)


def pytest_itemcollected(item: pytest.Item) -> None:
    """This early, because pytest-django prepares only the settings and databases that it finds after collecting."""
    if "task_queue" in getattr(item, "fixturenames", ()):
        from django.apps import apps

        if not apps.ready:
            standalone.setup()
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
