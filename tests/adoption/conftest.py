import pytest

from tests.adoption.hosts import install_wheel

collect_ignore = ["host"]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("wheel"))
