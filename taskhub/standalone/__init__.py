"""taskhub as a service of its own: the Django project and Celery app around the `taskhub` app."""

import os
from collections.abc import Callable
from pathlib import Path

from taskhub.errors import TaskhubError

SETTINGS = "taskhub.standalone.settings"

# Called when `setup` has chosen those settings itself. With one, the pytest plugin guards the service's database.
on_default_settings: list[Callable[[], None]] = []


def read_env() -> None:
    """Add what `.env` in the current folder sets to the environment, whose own values win."""
    if not Path(".env").is_file():
        return
    from dotenv.parser import parse_stream

    try:
        with open(".env", encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except (OSError, UnicodeDecodeError) as error:
        raise TaskhubError(f".env cannot be read as UTF-8 text: {error}.") from None
    for line in lines:
        # Passing over a line could put tasks in the wrong database. It is not shown, since it may hold a password.
        if line.error or (line.key and line.value is None) or "\0" in line.original.string:
            text = line.original.string
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise TaskhubError(f"Line {number} of .env cannot be read. Write it as NAME=value, in UTF-8.")
    # As bytes, since the locale's encoding may be ASCII.
    values = {line.key.encode(): line.value.encode() for line in lines if line.key and line.value is not None}
    os.environb.update({name: value for name, value in values.items() if name not in os.environb})


def setup() -> None:
    """Make `.delay()` and the models usable in a script, with the service's own environment."""
    import django
    from django.conf import settings

    by_default = not settings.configured and "DJANGO_SETTINGS_MODULE" not in os.environ
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    django.setup()
    for hook in on_default_settings if by_default else ():
        hook()
