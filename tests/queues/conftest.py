import pytest

from taskhub.dispatcher.leadership import Leadership
from tests.harness.http import operator, outsider, owner  # noqa: F401


@pytest.fixture
def leader():
    """Leads the active database, for calling the dispatcher's duties in this process."""

    def lead():
        leadership = Leadership()
        assert leadership.maintain(broker_up=True)
        return leadership

    return lead
