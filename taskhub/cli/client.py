"""The API, as commands call it: over HTTP, or on the database through the same views in this process."""

import getpass
import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import click

from taskhub.cli import project
from taskhub.cli.exits import Exit, Failure

# Takes a method, a path with its query, headers and a body. Returns the answer's status and body.
Transport = Callable[[str, str, dict[str, str], bytes], tuple[int, bytes]]

tenant_option = click.option("--tenant", metavar="NAME", help="Act as this tenant.")

_EXITS = {
    401: Exit.FORBIDDEN,
    403: Exit.FORBIDDEN,
    404: Exit.NOT_FOUND,
    409: Exit.CONFLICT,
    429: Exit.UNAVAILABLE,
}


class Refusal(Failure):
    """An error that the API answered with. `error` is its body."""

    def __init__(self, status: int, error: dict[str, Any]) -> None:
        code = _EXITS.get(status, Exit.UNAVAILABLE if status >= 500 else Exit.REFUSED)
        super().__init__(str(error.get("message") or f"The API answered {status}."), code)
        self.status, self.error = status, error


class Client:
    """Paths are like `api/tasks`. Each call returns the answer's JSON, or raises Refusal."""

    def __init__(self, transport: Transport, tenant: str | None) -> None:
        self._transport = transport
        self._headers = {"Accept": "application/json", "Content-Type": "application/json"}
        if tenant is not None:
            if not tenant.strip():  # an unset shell variable must not widen a command to every tenant
                raise Failure("--tenant is empty.", Exit.REFUSED)
            self._headers["X-Tenant-Id"] = quote(tenant.strip(), safe="", errors="replace")

    def get(self, path: str, /, **query: Any) -> Any:
        """Parameters that are None are left out."""
        given = urlencode({name: value for name, value in query.items() if value is not None}, errors="replace")
        return self.call("GET", f"{path}?{given}" if given else path)

    def post(self, path: str, body: Any = None) -> Any:
        return self.call("POST", path, {} if body is None else body)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """`body` is a value for JSON, or bytes that are JSON already."""
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        status, text = self._transport(method, path, self._headers, data)
        answer = json.loads(text) if text else None
        if status >= 400:
            raise Refusal(status, answer if isinstance(answer, dict) else {})
        return answer


def url() -> str | None:
    """Where the API is, if commands are to use HTTP."""
    return os.environ.get("TASKHUB_URL", "").strip() or None


def connect(tenant: str | None = None, with_types: bool = False) -> Client:
    """`with_types` is for commands that submit, and so need the task modules to import."""
    if address := url():
        from taskhub.cli.remote import Remote

        return Client(Remote(address, os.environ.get("TASKHUB_API_KEY", "").strip()), tenant)
    project.load_api(with_types)
    from taskhub.api import local

    return Client(partial(local.call, _actor()), tenant)


def _actor() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return f"cli:{os.getuid()}"


def require_database() -> None:
    """For commands that the API does not offer. With TASKHUB_URL set, the database here may be another service's."""
    if url():
        problem = "This command works only on the database, and TASKHUB_URL is set. Run it on the server, without that."
        raise Failure(problem, Exit.REFUSED)
    project.load()


def segment(name: str) -> str:
    """An id or a name as one part of a path."""
    if not name.strip(". \t\r\n"):  # the path would be another one
        raise Failure(f"{name!r} is not an id or a name.", Exit.REFUSED)
    return quote(name.strip(), safe="", errors="replace")


def task_path(task_id: str) -> str:
    return f"api/tasks/{segment(task_id)}"
