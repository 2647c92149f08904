"""What commands keep in the standalone service's home folder."""

import os
from pathlib import Path


def path(name: str) -> Path:
    from django.conf import settings

    return Path(settings.TASKHUB_HOME, name)


def write_private(file: Path, text: str) -> None:
    """Write a file that only its owner can read, and that is never seen half written."""
    draft = file.with_suffix(f".{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(file)
