"""One slow transaction, the dispatcher's own or a user's, must not hold up the rest."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connections

from taskhub import publish
from taskhub.models import Leader, Outbox
from taskhub.store import db, leases, outbox, transitions
from tests.task_types.basic import echo

pytestmark = pytest.mark.parametrize("database", ["mysql", "postgres"], indirect=True)


@contextmanager
def another_connection():
    """Yields a function that makes calls on it. One that has to wait for a lock fails."""
    with ThreadPoolExecutor(1, initializer=db.set_deadlines, initargs=(1, 60)) as thread:
        try:
            yield lambda function, *args: thread.submit(function, *args).result()
        finally:
            thread.submit(connections.close_all)


def test_a_transaction_of_the_leader_lets_it_renew_but_lets_nobody_take_over(database):
    epoch = leases.take_lead("first")
    with another_connection() as elsewhere:
        with db.atomic():
            assert leases.holds_lead(epoch)
            assert elsewhere(leases.renew_lead, epoch, True)
            elsewhere(leases.resign, epoch)
            with pytest.raises(OperationalError, match=r"(?i)lock.*timeout"):
                elsewhere(leases.take_lead, "second")
        assert elsewhere(leases.take_lead, "second") == epoch + 1
    assert not db.transactional(leases.holds_lead)(epoch)
    assert Leader.objects.get().name == "second"


def test_rows_that_a_user_has_yet_to_commit_hold_up_nothing(database):
    task_ids = [result.id for result in echo.delay_many([()] * 50)]
    for _ in range(50):
        publish("faults", "committed")
    messages = list(Outbox.objects.all())
    with another_connection() as elsewhere, db.atomic():
        echo.delay()
        publish("faults", "not yet")
        elsewhere(outbox.remove, messages)
        assert elsewhere(transitions.expire, task_ids) == 50
        assert elsewhere(transitions.delete, task_ids) == task_ids
    assert Outbox.objects.count() == 1
