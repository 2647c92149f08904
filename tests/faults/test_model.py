"""Random sequences of transitions, stale and repeated ones included, against a model that a reader can check by eye."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

import pytest

from taskhub import clock
from taskhub.models import WAITING, Status, Task
from taskhub.store import audit, backlog, counts, db, leases, listing, tally, transitions
from taskhub.store.records import Claim, Failure, NewTask, Retry, Success
from tests.chaos import checks

LEASED, UNLEASED = 1, 2
FAILURE = Failure("exception", "ValueError", "It failed.")


@dataclass
class Modelled:
    status: str
    blocked: bool = False
    tallied: bool = False
    token: int | None = None  # while it is sent and unclaimed
    claim: Claim | None = None  # while it runs
    attempts: int = 0
    retries: int = 0
    flagged: bool = False
    story: list[str] = field(default_factory=lambda: ["submitted"])

    def become(self, status, *events):
        self.status, self.tallied, self.token, self.claim, self.blocked = status, False, None, None, False
        self.story += events

    def start(self, claim):
        self.become("running", "started")
        self.attempts, self.claim = self.attempts + 1, claim

    def end_attempt(self, retry):
        status = "cancelled" if self.flagged else "retrying" if retry else "dead"
        self.become(status, "failed", status)
        self.retries += status == "retrying" and retry.charged
        return status


class Game:
    """Each move makes one transition in the store and in the model, and compares what they return."""

    def __init__(self, seed):
        self.random, self.tasks, self.messages, self.claims = Random(seed), {}, [], []
        self.seen, self.loaded = Counter(), {}
        self.numbers = iter(range(seed * 10**6 + 1, 10**12))

    def some(self, *statuses):
        """A few tasks, often ones to which the move applies."""
        fitting = [task_id for task_id, task in self.tasks.items() if task.status in statuses]
        among = fitting if fitting and self.random.random() < 0.7 else list(self.tasks)
        return {i: self.tasks[i] for i in self.random.sample(among, min(len(among), self.random.randint(1, 3)))}

    def recent(self, items):
        """A message or a claim: one that still holds, an older one for a task that is under way again, or any."""
        held = {task.token for task in self.tasks.values()} | {task.claim for task in self.tasks.values()}
        holding = [(task_ids, value) for task_ids, value in items[-30:] if value in held or value[0] in held]
        under_way = {task_id for task_id, task in self.tasks.items() if task.token or task.claim}
        superseded = [item for item in items if item not in holding and under_way.intersection(item[0])]
        among = self.random.choice([holding, holding, holding, superseded, superseded, items[-8:]])
        task_ids, value = self.random.choice(among or holding or items[-8:])
        return task_ids, value, {task_id: self.tasks[task_id] for task_id in task_ids if task_id in self.tasks}

    def new(self, **fields):
        pick = self.random.choice
        return NewTask("modelled", "{}", "default", priority=pick([1, 5]), **{"tenant": pick("ab"), **fields})

    def submit(self):
        how = self.random.choice([{}, {}, {}, {"blocked": True}, {"run_at": clock.after(3600)}])
        new = [self.new(id=f"task-{next(self.numbers)}", **how) for _ in range(self.random.randint(1, 3))]
        transitions.submit(new)
        self.tasks |= {task.id: Modelled("scheduled" if how else "queued", "blocked" in how) for task in new}

    def apply(self, answer, chosen, applies, change):
        hit = [task_id for task_id, task in chosen.items() if applies(task)]
        assert answer is None or (answer == len(hit) if isinstance(answer, int) else sorted(answer) == sorted(hit))
        for task_id in hit:
            change(self.tasks[task_id])
        return hit

    def release(self):
        chosen = self.some("scheduled")
        self.apply(transitions.release(list(chosen)), chosen, lambda t: t.blocked, lambda t: t.become("scheduled"))

    def promote(self):
        chosen = {task_id: task for task_id, task in self.some("scheduled", "retrying").items() if not task.blocked}
        answer = transitions.promote(list(chosen))
        self.apply(answer, chosen, lambda t: t.status in ("scheduled", "retrying"), lambda t: t.become("queued"))

    def tally(self):
        db.transactional(tally.run)()
        for task in self.tasks.values():
            task.tallied = True

    def send(self):
        chosen, token = self.some("queued"), next(self.numbers)
        if len({task.attempts for task in chosen.values()}) > 1:  # a claim is for one attempt number
            chosen = dict([chosen.popitem()])
        answer = transitions.send(list(chosen), token)
        ready = lambda t: t.status == "queued" and t.tallied and t.token is None  # noqa: E731
        if sent := self.apply(answer, chosen, ready, lambda t: setattr(t, "token", token)):
            self.messages.append((sent, (token, self.tasks[sent[0]].attempts + 1)))
            self.loaded[token] = backlog.load(sent, token)

    def hand_back(self):
        task_ids, (token, _), chosen = self.recent(self.messages)
        answer = transitions.hand_back(task_ids, token)
        self.apply(answer, chosen, lambda t: t.token == token, lambda t: t.become("queued"))

    def claim(self):
        task_ids, (token, attempt), chosen = self.recent(self.messages)
        worker = self.random.choice([LEASED] * 5 + [UNLEASED])
        claim = Claim(next(self.numbers), token, attempt, worker, "worker", self.random.randint(0, 2))
        wanted = self.random.choice([task_ids, task_ids[:1]])
        answer = transitions.claim(wanted, claim)
        assert transitions.claim(wanted, claim) == answer  # as after an uncertain commit
        chosen = {task_id: task for task_id, task in chosen.items() if task_id in wanted}
        self.apply(answer, chosen, lambda t: t.token == token and worker == LEASED, lambda t: t.start(claim))
        if answer or self.random.random() < 0.3:
            self.claims.append((task_ids, claim))

    def succeed(self):
        task_ids, claim, chosen = self.recent(self.claims)
        answer = sum(transitions.succeed(Success(task_id, f'"{task_id}"'), claim) for task_id in task_ids)
        self.apply(answer, chosen, lambda t: t.claim == claim, lambda t: t.become("succeeded", "succeeded"))

    def succeed_together(self):
        _, claim, chosen = self.recent(self.claims)
        first, *_ = loaded = self.loaded[claim.token]
        lane = [row for row in loaded if (row.tenant, row.priority) == (first.tenant, first.priority)]
        for _ in range(2):  # as after an uncertain commit
            transitions.succeed_together([Success(row.id, f'"{row.id}"') for row in lane], claim, lane, clock.now())
        chosen = {row.id: chosen[row.id] for row in lane if row.id in chosen}
        won = self.apply(None, chosen, lambda t: t.claim == claim, lambda t: t.become("succeeded", "succeeded"))
        self.seen["receipt"] += bool(won)

    def redeem(self):
        db.transactional(tally.redeem)()

    def succeed_and_claim(self):
        _, claim, chosen = self.recent(self.claims)
        if len(chosen) > 1 and claim.worker_id == LEASED:  # it follows a claim, which has checked the lease
            (first_id, first), (next_id, following), *_ = chosen.items()
            ends, starts = first.claim == claim, following.token == claim.token
            assert transitions.succeed_and_claim(Success(first_id, "1"), next_id, claim) == ends + starts
            if ends:
                first.become("succeeded", "succeeded")
            if starts:
                following.start(claim)

    def fail(self):
        task_ids, claim, chosen = self.recent(self.claims)
        task_id = self.random.choice(task_ids)
        retry = self.random.choice([None, Retry(1), Retry(0, charged=False), Retry(0, replacement=self.new())])
        holds = task_id in chosen and chosen[task_id].claim == claim
        assert transitions.fail(task_id, claim.id, FAILURE, retry) == (
            chosen[task_id].end_attempt(retry) if holds else None
        )

    def interrupt(self):
        task_ids, claim, chosen = self.recent(self.claims)
        may_rerun = self.random.random() < 0.8
        together = sum(task.claim == claim for task in chosen.values()) > 1

        def end(task):
            allowed = may_rerun and task.retries < claim.reruns
            task.end_attempt(Retry(0, charged=not together) if together or allowed else None)

        self.apply(
            transitions.interrupt(task_ids, claim.id, FAILURE, may_rerun), chosen, lambda t: t.claim == claim, end
        )

    def unclaim(self):
        task_ids, claim, chosen = self.recent(self.claims)

        def undo(task):
            task.attempts -= 1
            task.story.remove("started")
            task.become(*["cancelled"] * 2 if task.flagged else ["queued"])

        if claim.attempt == 1:
            self.apply(transitions.unclaim(task_ids, claim.id), chosen, lambda t: t.claim == claim, undo)

    def cancel(self):
        def stop(task):
            if task.status != "running":
                task.become("cancelled", "cancelled")
            elif not task.flagged:
                task.flagged = True
                task.story.append("cancel_requested")

        chosen = self.some("running")
        self.apply(transitions.cancel(list(chosen)), chosen, lambda t: t.status in (*WAITING, "running"), stop)

    def expire(self):
        chosen = self.some()
        answer = transitions.expire(list(chosen))
        self.apply(answer, chosen, lambda t: t.status in WAITING, lambda t: t.become("expired", "expired"))

    def replay(self):
        def revive(task):
            task.become("queued", "replayed")
            task.retries, task.flagged = 0, False

        among = self.random.choice([("dead",), ("dead", "cancelled", "expired")])
        chosen, replacement = self.some(*among), self.random.choice([None, self.new()])
        answer = transitions.replay(list(chosen), "someone", replacement, among)
        self.apply(answer, chosen, lambda t: t.status in among, revive)

    def delete(self):
        chosen = self.some("succeeded")
        self.compare_stories(list(chosen))
        for task_id in self.apply(transitions.delete(list(chosen)), chosen, lambda t: t.status != "running", id):
            del self.tasks[task_id]

    def play(self, moves):
        weights = {"tally": 5, "send": 9, "release": 1, "promote": 3, "cancel": 1.5, "expire": 0.5}
        weights |= {"replay": 3, "delete": 1.5, "redeem": 0.5}
        self.submit()
        for number in range(moves):
            possible = weights | {"submit": 5 if len(self.tasks) < 15 else 0.5}
            possible |= {"claim": 7, "hand_back": 1} if self.messages else {}
            if self.claims:
                possible |= {"succeed": 1.5, "succeed_and_claim": 2, "fail": 3, "interrupt": 2, "unclaim": 1.5}
                possible |= {"succeed_together": 1}
            [move] = self.random.choices(list(possible), possible.values())
            getattr(self, move)()
            self.compare(f"after move {number}, {move}")
        self.compare_stories(list(self.tasks))
        assert not list(checks.miscounted())

    def compare(self, when):
        rows = {row[0]: row[1:] for row in db.query("SELECT id, status, attempts, retries FROM taskhub_task")}
        assert rows == {task_id: (t.status, t.attempts, t.retries) for task_id, t in self.tasks.items()}, when
        assert Counter(counts.by_status()) == Counter(task.status for task in self.tasks.values()), when
        status, tenant = self.random.choice(Status.values), self.random.choice(["a", "b", None])
        listed = listing.newest(listing.Filter(tenant, [status]), 1000)
        expected = Task.objects.filter(status=status, **({"tenant": tenant} if tenant else {}))
        assert sorted(task_id for _, task_id in listed) == sorted(expected.values_list("id", flat=True)), when

    def compare_stories(self, task_ids):
        for task in Task.objects.filter(id__in=task_ids):
            lines = audit.events(task)
            assert [line.event for line in lines] == self.tasks[task.id].story
            assert checks.illegal_trail(task, lines) is None
            self.seen.update(line.event for line in lines)


@pytest.fixture
def game(database):
    leases.register_worker(LEASED, "worker", [], {})
    return Game


@pytest.mark.parametrize("seed", [1, 2])
def test_the_store_does_what_the_model_does(game, seed):
    played = game(seed)
    played.play(1000)
    assert played.seen["receipt"] >= 3
    for event in ("succeeded", "retrying", "dead", "cancel_requested", "cancelled", "expired", "replayed"):
        assert played.seen[event] >= 3, played.seen


@pytest.mark.parametrize("database", ["embedded"], indirect=True)
def test_the_model_notices_a_missing_fence(game, monkeypatch):
    monkeypatch.setattr(transitions, "FENCE", "status = 'running' AND %s IS NOT NULL")
    with pytest.raises(AssertionError):
        game(1).play(1000)
