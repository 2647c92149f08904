"""Settings that are given but that nothing reads, which are most likely misspelt."""

import os
import re
from collections.abc import Iterator
from importlib import import_module

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from taskhub import conf
from taskhub.cli.findings import Finding
from taskhub.errors import suggestion

_PREFIX = "TASKHUB_"
# Read by the standalone service's settings and by the command line, and not through a `conf.Section`.
_DIRECT = (
    *("ALLOWED_HOSTS", "API_KEY", "BROKER_URL", "CORS_ORIGINS", "CSRF_ORIGINS", "DATABASE_URL", "HOME"),
    *("LOG_FORMAT", "LOG_LEVEL", "MODULES", "SECRET_KEY", "URL"),
)
_KUBERNETES = re.compile(r"_PORT(_|$)|_SERVICE_")  # it sets such variables for a service named taskhub


def known() -> set[str]:
    """Without the prefix."""
    for module in ("urls", "builtin.mail", "celery.routing", "store.feed"):  # these bring in every section
        import_module(f"taskhub.{module}")
    return {*_DIRECT, *(field.upper() for section in conf.Section.__subclasses__() for field in section.model_fields)}


def unread() -> Iterator[Finding]:
    try:
        read = known()
    except ImproperlyConfigured as error:  # a section is checked as it is loaded
        yield Finding("settings", "error", str(error))
        return
    for name in sorted({*os.environ, *dir(settings)}):
        short = name.removeprefix(_PREFIX)
        if short != name and short not in read and not _KUBERNETES.search(name):
            fix = suggestion(short, read).replace("'", f"'{_PREFIX}", 1).strip()
            yield Finding("settings", "warning", f"{name} is not a setting, and has no effect.", fix or "Remove it.")
