"""Drops the minutes that the charts no longer reach."""

from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.store import stats


def forget_minutes(leadership: Leadership) -> bool:
    return leadership.transaction(stats.forget_oldest_minute)


DUTIES = [Duty(forget_minutes, 60)]
