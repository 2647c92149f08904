import pytest

from tests.adoption.hosts import install_wheel

collect_ignore = ["host"]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module", params=["embedded", "mysql", "redis"])
def running_system(request, stacks):
    with stacks.cluster(request.param) as cluster:
        cluster.run(slots=3)
        yield cluster
