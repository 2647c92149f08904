"""The tables. Only `taskhub.store.transitions` changes a task's state."""

from taskhub.models import files, ratelimits, schedules, workflows  # noqa: F401  (so that Django finds their tables)
from taskhub.models.cluster import Control, Leader, Worker
from taskhub.models.counts import Change, Count, Stat
from taskhub.models.dead import DeadLetter
from taskhub.models.messages import Outbox
from taskhub.models.tasks import FINISHED, REPLAYABLE, WAITING, Attempt, Event, IdempotencyKey, Log, Stage, Status, Task
from taskhub.models.tenants import DEFAULT_TENANT, ApiKey, Membership, Tenant

__all__ = [
    "DEFAULT_TENANT",
    "FINISHED",
    "REPLAYABLE",
    "WAITING",
    "ApiKey",
    "Attempt",
    "Change",
    "Control",
    "Count",
    "DeadLetter",
    "Event",
    "IdempotencyKey",
    "Leader",
    "Log",
    "Membership",
    "Outbox",
    "Stage",
    "Stat",
    "Status",
    "Task",
    "Tenant",
    "Worker",
]
