"""Tells whoever sends a task before the first migration what to run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.db import DatabaseError

# As SQLite, MySQL and PostgreSQL say it.
_NO_TABLE = re.compile(r"no such table: taskhub_|\.taskhub_\w+' doesn't exist|relation \"taskhub_\w+\" does not exist")


@contextmanager
def explained() -> Iterator[None]:
    """Raise an error of the same class, with the fix, if the tables are missing."""
    try:
        yield
    except DatabaseError as error:
        if not _NO_TABLE.search(str(error)):
            raise
        program = "taskhub" if apps.is_installed("taskhub.standalone") else "manage.py taskhub"
        raise type(error)(f"The database lacks taskhub's tables. Run `{program} migrate`.") from error
