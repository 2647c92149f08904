import logging

import pytest

from taskhub.dispatcher.leadership import Leadership


@pytest.fixture
def leader():
    """Leads the active database, for calling the dispatcher's duties in this process."""

    def lead():
        leadership = Leadership()
        assert leadership.maintain(broker_up=True)
        return leadership

    return lead


@pytest.fixture(autouse=True)
def quiet_pika():
    logging.getLogger("pika").setLevel(logging.WARNING)
