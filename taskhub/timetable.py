"""When things recur: cron expressions in a time zone, and intervals."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field

from taskhub import clock
from taskhub.backoff import LONGEST_WAIT
from taskhub.errors import InvalidInput, suggestion
from taskhub.rates import to_seconds

_NICKNAMES = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}

Seconds = Annotated[float, Field(ge=0, le=LONGEST_WAIT), BeforeValidator(to_seconds)]


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


class Timetable(NamedTuple):
    cron: str
    every: int | None
    timezone: str

    @classmethod
    def parse(cls, cron: str | None, every: float | None, timezone: str | None) -> "Timetable":
        """Check one as a person gave it, and put it in its usual spelling."""
        cron, timezone = " ".join((cron or "").split()), (timezone or "").strip() or "UTC"
        if bool(cron) == (every is not None):
            raise InvalidInput.of("cron", "Give either cron or every, and not both.")
        if timezone.casefold() not in _zones():
            hint = suggestion(timezone, _zones().values()) or " Use a name such as Europe/Paris."
            raise InvalidInput.of("timezone", f"There is no time zone {timezone[:80]!r}.{hint}")
        if every is not None and (not 1 <= every <= LONGEST_WAIT or every != int(every)):
            raise InvalidInput.of("every", "It must be a whole number of seconds, from 1 second to 365 days.")
        cron = _NICKNAMES.get(cron.lower(), cron)
        timetable = cls(cron, None if every is None else int(every), _zones()[timezone.casefold()])
        if cron and len(cron.split()) != 5:
            raise InvalidInput.of("cron", "It needs five fields: minute, hour, day of month, month and day of week.")
        try:
            if next(timetable.after(clock.utcnow()), None) is None:
                raise InvalidInput.of("cron", f"{cron!r} matches no date.")
        except CronSimError as error:
            raise InvalidInput.of("cron", f"{cron[:80]!r} can never run: {str(error).lower()}.") from None
        return timetable

    def after(self, moment: datetime, anchor: datetime | None = None) -> Iterator[datetime]:
        """Its times later than `moment`, in UTC. An interval keeps in step with `anchor`, which is one of its times."""
        if self.every:
            step, anchor = timedelta(seconds=self.every), anchor or moment
            return (anchor + step * n for n in count((moment - anchor) // step + 1))
        times = (time.astimezone(UTC) for time in CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))))
        # From inside a repeated hour, cronsim offers the first occurrence of a time, which has passed.
        return (time for time in times if time > moment)

    def runs_per_second(self) -> float:
        """Judged by its next ten runs."""
        times = list(islice(self.after(clock.utcnow()), 11))
        return (len(times) - 1) / (times[-1] - times[0]).total_seconds() if len(times) > 1 else 0
