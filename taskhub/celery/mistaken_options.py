"""Celery passes any unknown option of `apply_async` on as a property. For `@task` types, plain mistakes are refused."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic.alias_generators import to_snake

from taskhub.errors import InvalidInput

_REAL = (
    *("args", "kwargs", "countdown", "eta", "expires", "headers", "idempotency_key", "ignore_result", "link"),
    *("link_error", "priority", "queue", "serializer", "shadow", "soft_time_limit", "task_id", "tenant", "time_limit"),
)
# The fields of a submit over HTTP, and what to do instead.
_HTTP_ONLY = {
    "backoff": "Give it to @task.",
    "callback_url": "Use link and link_error, or submit over HTTP.",
    "delay": "Use countdown.",
    "depends_on": "Use a chain or a chord, or submit over HTTP.",
    "expires_at": "Use expires.",
    "max_retries": "Give it to @task.",
    "payload": "Use kwargs.",
    "run_at": "Use eta.",
}
_NEAR = 0.8  # a slip of the hand; a property of one's own, such as `trace_id` beside `task_id`, is further off


def refuse(unknown: Iterable[str]) -> None:
    for name in unknown:
        for meant in get_close_matches(to_snake(name), [*_REAL, *_HTTP_ONLY], n=1, cutoff=_NEAR):
            remedy = _HTTP_ONLY.get(meant, f"Did you mean {meant!r}?")
            raise InvalidInput.of(name, f"apply_async has no such option. {remedy}")
