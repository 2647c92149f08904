"""Why a task has not started. The cost depends on what is in flight, never on how many tasks wait or have finished."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TypedDict

from taskhub import clock
from taskhub.models import WAITING, Stage, Task
from taskhub.store import backlog, leases, limits


class WaitingOn(TypedDict):
    reason: str
    message: str


def waiting_on(tasks: Iterable[Task]) -> dict[str, WaitingOn]:
    """By id, for those of `tasks` that wait. Reads their status, stage, run_at, tenant, queue and type."""
    situation = _Situation()
    found = {task.id: situation.explain(task) for task in tasks if task.status in WAITING}
    return {task_id: WaitingOn(reason=reason, message=message) for task_id, (reason, message) in found.items()}


class _Situation:
    """The state of the system, each part read at most once and only if some task's answer depends on it."""

    @cached_property
    def _leader(self) -> leases.LiveLeader | None:
        return leases.live_leader()

    @cached_property
    def _workers(self) -> list[leases.LiveWorker]:
        return leases.live_workers()

    @cached_property
    def _limits(self) -> dict[limits.Scope, limits.Limit]:
        return limits.current(self._workers)

    @cached_property
    def _in_flight(self) -> list[backlog.InFlight]:
        return backlog.in_flight()

    @cached_property
    def _admitted(self) -> Counter[limits.Scope]:
        admitted: Counter[limits.Scope] = Counter()
        for message in self._in_flight:
            for scope in limits.scopes(message.lane.tenant, message.lane.queue, message.lane.type):
                admitted[scope] += 1  # a message runs one task at a time
        return admitted

    @cached_property
    def _busy(self) -> Counter[int | None]:
        return Counter(message.worker_id for message in self._in_flight if message.running)

    def explain(self, task: Task) -> tuple[str, str]:
        if task.run_at is None:
            return "other_tasks", "It waits for other tasks to finish."
        if task.status != "queued" and task.run_at > clock.utcnow():
            due = f"{task.run_at:%Y-%m-%d %H:%M:%S} UTC"
            if task.status == "retrying":
                return "backoff", f"Its next attempt is due at {due}."
            return "time", f"It is due at {due}."
        return self._explain_due(task)

    def _explain_due(self, task: Task) -> tuple[str, str]:
        scopes = limits.scopes(task.tenant, task.queue, task.type)
        applying = [(scope, self._limits[scope]) for scope in scopes if scope in self._limits]
        for (kind, name), limit in applying:
            if limit.paused:
                return "paused", f"The {kind} {name!r} is paused."
        listening = [worker for worker in self._workers if task.queue in worker.queues]
        knowing = [worker for worker in listening if task.type in worker.types]
        able = [worker for worker in knowing if worker.consuming]
        if not (able and task.stage == Stage.SENT):  # else it is in the broker, and needs only a free slot
            if self._leader is None:
                return "no_dispatcher", "No dispatcher is running. Start one with `taskhub dispatcher`."
            if not self._leader.broker_up:
                return "broker", "The broker cannot be reached, or is not taking messages."
            if not listening:
                return "no_worker", f"No worker takes tasks from the queue {task.queue!r}."
            if not knowing:
                return "no_worker", f"No worker of the queue {task.queue!r} knows the type {task.type!r}."
            if not able:
                return "no_worker", "The workers that could run it are starting, stopping or cut off from the broker."
            for (kind, name), limit in applying:
                if limit.concurrency is not None and self._admitted[kind, name] >= limit.concurrency:
                    return "limit", f"The {kind} {name!r} is at its limit of {limit.concurrency} running at once."
            for (kind, name), limit in applying:
                if limit.rate and any(self._busy[worker.id] < worker.slots for worker in able):
                    return "limit", f"The {kind} {name!r} may start {_spoken(limit.rate)}."
        return "backlog", f"It is waiting for its turn in the queue {task.queue!r}."


def _spoken(per_second: float) -> str:
    units = ((1, "a second"), (60, "a minute"), (3600, "an hour"))
    seconds, unit = next((each for each in units if per_second * each[0] >= 0.999), (86400, "a day"))
    return f"{round(per_second * seconds, 2):g} {unit}"
