"""A transaction around submits and messages, for code that may run before Django is set up."""

from collections.abc import Iterator
from contextlib import contextmanager

from taskhub.celery.decorator import installed_app


@contextmanager
def atomic() -> Iterator[None]:
    """Django's `transaction.atomic` on taskhub's database. In a script it sets Django up, as `.delay()` does."""
    installed_app()
    from taskhub.store import db

    with db.atomic():
        yield
