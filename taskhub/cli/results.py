"""Waiting for tasks to finish."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import click

from taskhub.cli import inputs, output
from taskhub.cli.client import Client, task_path
from taskhub.cli.exits import Exit, Failure

_UNFINISHED = ("scheduled", "queued", "running", "retrying")
_ASKED_AT_ONCE = 90  # so that the ids fit in a request line of 4 KB
_FIRST_POLL_SECONDS = 3
_POLL_SECONDS = 20
_STUCK = ("paused", "no_worker", "no_dispatcher", "broker")


options = inputs.options(
    click.option("--wait", is_flag=True, help="Wait until it has finished."),
    click.option("--wait-timeout", type=inputs.span, metavar="SPAN", help="Wait, but no longer."),
)


class Waiter:
    """It outlasts a restart of the service, and says once why nothing happens, or why the time was not enough."""

    def __init__(self, api: Client, timeout: float | None) -> None:
        self._api = api
        self._timeout = math.inf if timeout is None else timeout
        self._told: set[str] = set()

    def one(self, task_id: str) -> dict[str, Any]:
        """The task's id, status, result and error, once it has finished or the time is up."""
        seconds = _FIRST_POLL_SECONDS
        while True:
            answer = self._get(f"{task_path(task_id)}/result", wait=round(min(seconds, self._left()), 3))
            unfinished, late = answer["status"] in _UNFINISHED, not self._left()
            why = self._get(task_path(task_id))["waitingOn"] if unfinished else None
            if why and (late or why["reason"] in _STUCK):
                self._tell(why["reason"], why["message"])
            if late or not unfinished:
                return {"id": task_id, **answer}
            seconds = _POLL_SECONDS

    def many(self, task_ids: Sequence[str]) -> Iterator[list[dict[str, Any]]]:
        """The same for many, in their order, a few at a time. One that is gone has the status `deleted`."""
        for start in range(0, len(task_ids), _ASKED_AT_ONCE):
            pending = chunk = task_ids[start : start + _ASKED_AT_ONCE]
            known: dict[str, dict[str, Any]] = {}
            while pending:
                answers = self._get("api/results", ids=",".join(pending))["results"]
                known |= {each: {"id": each, "status": "deleted", "result": None, "error": None} for each in pending}
                known |= {answer["id"]: answer for answer in answers}
                pending = [answer["id"] for answer in answers if answer["status"] in _UNFINISHED and self._left()]
                try:
                    if pending:
                        self.one(pending[-1])
                except Failure as failure:
                    if failure.exit_code != Exit.NOT_FOUND:
                        raise
            yield [known[each] for each in chunk]

    @cached_property
    def _deadline(self) -> float:
        """Counted from when the waiting starts."""
        return time.monotonic() + self._timeout

    def _left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def _get(self, path: str, **query: Any) -> Any:
        while True:
            try:
                return self._api.get(path, **query)
            except Failure as failure:
                if failure.exit_code != Exit.UNAVAILABLE or not self._left():
                    raise
                self._tell("unavailable", failure.message)
                time.sleep(min(1, self._left()))

    def _tell(self, reason: str, message: str) -> None:
        if reason not in self._told:
            self._told.add(reason)
            output.note(f"{message} Still waiting." if self._left() else message)


def exit_code(statuses: set[str]) -> Exit:
    if statuses.difference(_UNFINISHED, ["succeeded"]):
        return Exit.FAILED
    return Exit.UNFINISHED if statuses.intersection(_UNFINISHED) else Exit.OK
