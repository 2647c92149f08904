"""Works through replays and purges, and applies the dead-letter policies, a small batch of one lane at a time."""

import threading
import time
from collections import deque
from datetime import timedelta
from functools import partial

from taskhub import clock, conf, dlq
from taskhub.dead_letter_policy import MOST_ROUNDS, DeadLetterPolicy
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.replay_pace import Windows
from taskhub.dispatcher.service import Service
from taskhub.dispatcher.upkeep import Duty
from taskhub.models import Count, DeadLetter
from taskhub.models.dead import DeadLetterJob as Job
from taskhub.store import dead_letter_jobs, deaths, transitions

_BATCH = 200
_LANES_PER_STEP = 20
_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 0.5
_POLICY_SECONDS = 1
_SWEPT_PER_SECOND = 50  # lanes that are looked into for tasks whose time has come


class Undertaker(Service):
    """What it holds in memory only saves searching: another dispatcher can go on from the rows."""

    def __init__(self, leadership: Leadership, stopping: threading.Event) -> None:
        super().__init__(leadership, stopping)
        self._windows = Windows()
        self._lanes: dict[str, deque[tuple[int, int]]] = {}  # for each job: its lanes, and the last letter seen in each
        self._ruled: deque[tuple[int, DeadLetterPolicy]] = deque()
        self._ruled_at = self._sweep_at = 0.0

    def recover(self) -> None:
        self._lanes.clear()

    def step(self) -> float:
        if self.leadership.epoch is None:
            return _IDLE_SECONDS
        started = time.monotonic()
        jobs = list(dead_letter_jobs.running().order_by("id"))
        self._lanes = {job.id: self._lanes.get(job.id) or _lanes_of(job) for job in jobs}
        self._windows.refresh()
        for job in jobs:
            self._advance(job)
        if started - self._ruled_at >= _POLICY_SECONDS:
            self._review_policies()
        for _ in range(min(_LANES_PER_STEP, len(self._ruled))):
            lane, policy = self._ruled.popleft()
            if self._apply(lane, policy):
                self._ruled.append((lane, policy))
        # Resting as long as the step took leaves the database to the tasks half the time.
        return max(_BUSY_SECONDS, min(1, time.monotonic() - started)) if jobs or self._ruled else _IDLE_SECONDS

    def _advance(self, job: Job) -> None:
        lanes, allowed = self._lanes[job.id], min(_BATCH, dead_letter_jobs.allowance(job))
        for _ in range(min(_LANES_PER_STEP, len(lanes))):
            if not allowed:
                return
            lane, seen = lanes.popleft()
            wanted = min(allowed, self._windows.room(lane)) if job.action == Job.Action.REPLAY else allowed
            letters = dead_letter_jobs.letters_of(job).filter(lane=lane, id__gt=seen).order_by("id")
            rows = list(letters.values_list("id", "task_id")[:wanted])
            if rows:
                taken = self.leadership.transaction(partial(dead_letter_jobs.advance, job.id, [row[1] for row in rows]))
                allowed, seen = allowed - len(rows), rows[-1][0]
                if job.action == Job.Action.REPLAY:
                    self._windows.add(lane, taken)
            if len(rows) == wanted:
                lanes.append((lane, seen))
        if not lanes:
            self.leadership.transaction(partial(dead_letter_jobs.advance, job.id, [], last=True))

    def _review_policies(self) -> None:
        rules, self._ruled_at = dlq.policies(), time.monotonic()
        dead = Count.objects.filter(status="dead", n__gt=0).values_list("lane", "type", "queue") if rules else ()
        policies = {
            lane: rule.policy
            for lane, name, queue in dead
            if (rule := rules.get(("type", name)) or rules.get(("queue", queue))) and rule.policy.action != "keep"
        }
        in_turn = dict.fromkeys(lane for lane, _ in self._ruled)
        if self._ruled_at >= self._sweep_at:
            in_turn |= dict.fromkeys(policies)
            self._sweep_at = self._ruled_at + len(policies) / _SWEPT_PER_SECOND
        self._ruled = deque((lane, policies[lane]) for lane in in_turn if lane in policies)

    def _apply(self, lane: int, policy: DeadLetterPolicy) -> bool:
        """Replay or delete some of a lane's tasks that are due for it, and say whether there may be more."""
        replays = policy.action == "replay"
        wanted = min(_BATCH, self._windows.room(lane)) if replays else _BATCH
        # Naming every count of rounds lets the index skip the tasks whose time has not come.
        rounds = range(policy.rounds if replays else MOST_ROUNDS + 1)
        cutoff = clock.utcnow() - timedelta(seconds=policy.after or 0)
        due = DeadLetter.objects.filter(lane=lane, rounds__in=rounds, died_at__lte=cutoff)
        task_ids = list(due.values_list("task_id", flat=True)[:wanted])
        if task_ids and replays:
            replay = partial(transitions.replay, task_ids, deaths.POLICY_ACTOR)
            self._windows.add(lane, self.leadership.transaction(replay))
        elif task_ids:
            self.leadership.transaction(partial(transitions.delete, task_ids, deaths.POLICY_ACTOR, among=("dead",)))
        return len(task_ids) == wanted


def _lanes_of(job: Job) -> deque[tuple[int, int]]:
    return deque((lane, 0) for lane in dead_letter_jobs.letters_of(job).values_list("lane", flat=True).distinct())


def forget_jobs(leadership: Leadership) -> bool:
    cutoff = clock.utcnow() - timedelta(days=conf.settings().retention_days)
    if old := list(Job.objects.filter(finished_at__lt=cutoff).values_list("id", flat=True)[:_BATCH]):
        leadership.transaction(Job.objects.filter(id__in=old).delete)
    return len(old) == _BATCH


DUTIES = [Duty(forget_jobs, 600)]
