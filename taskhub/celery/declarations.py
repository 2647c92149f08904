"""Schedules and subscriptions declared in code. The leading dispatcher copies them to the database."""

from collections.abc import Sequence
from datetime import timedelta
from types import FunctionType
from typing import Any, Literal, NamedTuple

from pydantic.alias_generators import to_camel

from taskhub.rates import to_seconds
from taskhub.timetable import Timetable


class Declaration(NamedTuple):
    task: Any  # a task or its name; asking a task for its name at import would set up the app too early
    tenant: str
    fields: dict[str, Any]

    @property
    def type(self) -> str:
        return self.task if isinstance(self.task, str) else str(self.task.name)


def _declaration(task: Any, tenant: str, fields: dict[str, Any]) -> Declaration:
    if type(task) is FunctionType:
        raise TypeError(f"{task.__name__} is a plain function. Make it a task with @task.")
    return Declaration(task, tenant.strip().lower(), fields)


schedules: list[Declaration] = []
subscriptions: list[Declaration] = []


def schedule(
    name: str,
    task: Any,
    *,
    cron: str | None = None,
    every: timedelta | float | str | None = None,
    timezone: str = "UTC",
    missed: Literal["once", "skip", "all"] = "once",
    overlap: Literal["allow", "skip"] = "allow",
    tenant: str = "default",
    **submission: Any,
) -> None:
    """Run `task` by a cron expression or at an interval. `submission` holds `payload`, `priority` and the like."""
    seconds = to_seconds(every)
    timetable = Timetable.parse(cron, None if seconds is None else float(seconds), timezone)
    options = {to_camel(option): value for option, value in submission.items()}
    fields = {**timetable._asdict(), "name": name.strip(), "missed": missed, "overlap": overlap, "task": options}
    schedules.append(_declaration(task, tenant, fields))


def subscribe(
    task: Any, exchange: str, keys: str | Sequence[str] = "#", *, into: str = "", tenant: str = "default"
) -> None:
    """Make a task of each message that reaches `exchange` with a routing key that matches one of `keys`."""
    keys = [keys] if isinstance(keys, str) else list(keys)
    subscriptions.append(_declaration(task, tenant, {"exchange": exchange, "keys": keys, "into": into}))
