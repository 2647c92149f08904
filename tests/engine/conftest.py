"""The engine's tests also run on PostgreSQL with Redis, which is what many hosts bring."""

import pytest

STACKS = ["embedded", "mysql", "redis"]


@pytest.fixture(params=STACKS)
def cluster(request, stacks):
    with stacks.cluster(request.param) as cluster:
        yield cluster


@pytest.fixture(scope="module", params=STACKS)
def running_system(request, stacks):
    with stacks.cluster(request.param) as cluster:
        cluster.run(slots=4)
        yield cluster
