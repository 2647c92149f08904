"""Fixtures, from cheapest to dearest.

sqlite     an empty embedded database
database   the same on SQLite, MySQL and PostgreSQL
system     a dispatcher and a worker, on both stacks, shared by a module's tests
cluster    an empty installation on both stacks, in which the test starts what it needs
rabbitmq   the same on MySQL + RabbitMQ only

Choose other stacks with `@pytest.mark.parametrize("cluster", ["embedded"], indirect=True)`.
"""

import pytest

from tests.harness.cluster import Cluster
from tests.harness.http import operator, outsider, owner, stranger  # noqa: F401
from tests.harness.stacks import Stacks

BOTH = ["embedded", "mysql"]


@pytest.fixture(scope="session")
def stacks(tmp_path_factory, django_db_blocker):
    with django_db_blocker.unblock(), Stacks(tmp_path_factory) as stacks:
        yield stacks


@pytest.fixture
def sqlite(stacks):
    with stacks.cluster("embedded") as cluster:
        yield cluster


@pytest.fixture(params=[*BOTH, "postgres"])
def database(request, stacks):
    with stacks.cluster(request.param, with_broker=False) as cluster:
        yield cluster


@pytest.fixture(params=BOTH)
def cluster(request, stacks):
    with stacks.cluster(request.param) as cluster:
        yield cluster


@pytest.fixture
def rabbitmq(stacks):
    with stacks.cluster("mysql") as cluster:
        yield cluster


@pytest.fixture(scope="module", params=BOTH)
def running_system(request, stacks):
    with stacks.cluster(request.param) as cluster:
        cluster.run(slots=4)
        yield cluster


@pytest.fixture
def system(running_system):
    running_system.activate()
    return running_system


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for cluster in {value for value in getattr(item, "funcargs", {}).values() if isinstance(value, Cluster)}:
            report.sections.append(("taskhub's processes", cluster.logs()))
    return report
