"""Upkeep for Celery's result API. Workflows themselves move on in the transactions that end their steps."""

from taskhub import clock, conf
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.store import notes

_BATCH = 200


def forget_notes(leadership: Leadership) -> bool:
    cutoff = clock.after(-conf.settings().retention_days * 86400)
    return leadership.transaction(lambda: notes.forget_before(cutoff, _BATCH)) == _BATCH


DUTIES = [Duty(forget_notes, 600)]
