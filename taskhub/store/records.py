"""The values that go into and come out of transitions. Times are microseconds; see taskhub.clock."""

import re
import traceback as tracebacks
from dataclasses import dataclass, field
from hashlib import blake2b
from types import TracebackType
from typing import Any, NamedTuple

from taskhub.errors import InvalidInput
from taskhub.models import DEFAULT_TENANT
from taskhub.store import ids, payloads

DEFAULT_PRIORITY = 5
TOP_PRIORITY = 10

_QUEUE_NAME = re.compile(r"[\w][\w.:@/+-]{0,199}", re.ASCII)
# Numbers, ids, addresses and quoted values differ between failures that have one cause.
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|[\w.+-]+@[\w.-]+|\w+://\S+|[\w-]*\d[\w.-]*""")


def check_queue(name: str) -> str:
    if not _QUEUE_NAME.fullmatch(name):
        raise InvalidInput.of("queue", f"{name[:80]!r} is not a queue name. Use up to 200 letters, digits and ._-:@/+")
    return name


@dataclass(slots=True)
class NewTask:
    """A task to insert.

    `options` holds what few tasks have: `maxRetries` and `backoff` given at submit, `softTimeLimit`, `timeLimit`,
    `secret` (names of arguments), `callbackUrl`, and Celery's `headers`.
    """

    type: str
    payload: str
    queue: str
    id: str = field(default_factory=ids.task_id)
    tenant: str = DEFAULT_TENANT
    priority: int = DEFAULT_PRIORITY
    max_retries: int | None = None
    run_at: int | None = None
    expires_at: int | None = None
    blocked: bool = False  # it waits for transitions.release
    depends_on: tuple[str, ...] = ()  # it is blocked, and released when these tasks have succeeded
    watched: bool = False  # its success sends signals.finished
    idempotency_key: str | None = None
    actor: str = ""
    codec: str = ""
    positional: int = 0
    body: bytes | None = None
    options: dict[str, Any] = field(default_factory=dict)
    created_at: int = 0  # set when it is inserted


class Submitted(NamedTuple):
    id: str
    deduplicated: bool


class Sent(NamedTuple):
    """What a worker needs to run a task whose message it holds."""

    id: str
    tenant: str
    type: str
    queue: str
    priority: int
    attempts: int
    retries: int
    max_retries: int | None
    run_at: int
    expires_at: int | None
    watched: bool
    codec: str
    positional: int
    options: str | None
    payload: str
    body: bytes | None


class Claim(NamedTuple):
    """A worker's right to record one attempt at each of some tasks."""

    id: int
    token: int
    attempt: int
    worker_id: int
    worker: str
    reruns: int


class Report(NamedTuple):
    """What an attempt has said about itself."""

    progress: str | None = None
    log: str = ""


class Success(NamedTuple):
    task_id: str
    result: str
    result_body: bytes | None = None
    report: Report = Report()


def _from_the_task(whole: TracebackType | None) -> TracebackType | None:
    """Without the frames that led to the task's own code, unless there are no others."""
    rest = whole
    while rest and rest.tb_frame.f_globals.get("__name__", "").startswith(("taskhub.celery.", "celery.app.")):
        rest = rest.tb_next
    return rest or whole


@dataclass(frozen=True)
class Failure:
    cause: str  # exception, timeout, crash or cancelled
    type: str
    message: str
    traceback: str = ""
    extra: dict[str, Any] = field(default_factory=dict)  # what is needed to raise it again in a caller

    @classmethod
    def of(cls, error: BaseException, cause: str = "exception", extra: dict[str, Any] | None = None) -> "Failure":
        """Never raises, whatever the exception's own methods do."""
        try:
            message = str(error)
        except BaseException:
            message = "(its text cannot be read)"
        try:
            trace = "".join(tracebacks.format_exception(type(error), error, _from_the_task(error.__traceback__)))
        except BaseException:
            trace = ""
        name = payloads.storable(type(error).__name__, 200)
        return cls(cause, name, payloads.storable(message, 4000), payloads.storable(trace, 32_000), extra or {})

    def summary(self) -> dict[str, str]:
        return {"cause": self.cause, "type": self.type, "message": self.message}

    def group(self, task_type: str) -> str:
        pattern = _PARTICULARS.sub("?", self.message[:200].partition("\n")[0])
        return blake2b(f"{task_type}\0{self.cause}\0{self.type}\0{pattern}".encode(), digest_size=8).hexdigest()


class Retry(NamedTuple):
    """A decision to run a task again."""

    wait: float
    charged: bool = True
    replacement: NewTask | None = None  # its arguments, queue and priority from now on
