import pytest

from tests.servers import MySQL, RabbitMQ


@pytest.fixture
def mysql_server(stacks):
    """The server under the `mysql` stack, working again after the test whatever it did."""
    server = stacks.server(MySQL)
    yield server
    server.thaw()
    server.start()


@pytest.fixture
def rabbitmq_server(stacks):
    server = stacks.server(RabbitMQ)
    yield server
    server.thaw()
    server.start().set_alarm(False)
