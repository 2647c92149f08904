"""`taskhub.save_file`: a file that belongs to the running task, for its tenant to download."""

import mimetypes
import unicodedata
from io import BytesIO
from typing import IO, Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator, Field

from taskhub.celery.context import running
from taskhub.errors import PermanentError

_LONGEST_NAME = 200
# Python's own table, so that the answer is the same on every machine.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", ".xlsx")


def _plain_name(given: str) -> str:
    name = given.strip()
    unfit = any(char in "/\\" or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") for char in name)
    if unfit or not name.strip(".") or len(name) > _LONGEST_NAME:
        raise ValueError(
            f"{given[:80]!r} is not a file name. Use 1 to {_LONGEST_NAME} characters, with no folder or line break"
        )
    return name


FileName = Annotated[str, Field(min_length=1, max_length=_LONGEST_NAME), AfterValidator(_plain_name)]


def save_file(name: str, content: str | bytes | IO[bytes]) -> dict[str, Any]:
    """Keep text, bytes or the whole of an open binary file with the running task, replacing any of the same name.

    Returns a description that is fit to be the task's result.
    """
    from taskhub.store import files  # a module of tasks may be imported before Django is set up

    attempt = running.get()
    if attempt is None:
        raise RuntimeError("taskhub.save_file() was called outside a task that taskhub is running.")
    try:
        name = _plain_name(name)
    except ValueError as error:
        raise PermanentError(f"{error}.") from None
    guessed, compression = _TYPES.guess_type(f"/{name}")  # with no slash, `data:…` would be read as a URL
    content_type = guessed if guessed and not compression else "application/octet-stream"
    data = content.encode() if isinstance(content, str) else content
    task = attempt.row
    size = files.save(
        task.tenant, task.id, attempt.claim.id, name, BytesIO(data) if isinstance(data, bytes) else data, content_type
    )
    if size is None:
        raise RuntimeError(f"{name!r} was not saved, because this attempt is no longer the task's latest.")
    path = f"/api/tasks/{quote(task.id, safe='')}/files/{quote(name, safe='')}"
    return {"name": name, "size": size, "contentType": content_type, "path": path}
