"""The leader's main loop. One round promotes what is due, tallies what changed, picks, commits, and then publishes."""

import threading
import time

from taskhub import clock
from taskhub.broker import messages
from taskhub.dispatcher import flights
from taskhub.dispatcher.capacity import Capacity
from taskhub.dispatcher.courier import Courier
from taskhub.dispatcher.durations import Durations
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.selection import Picked, Selection
from taskhub.dispatcher.service import Service
from taskhub.dispatcher.throttle import Throttle
from taskhub.store import backlog, leases, limits, tally, transitions

# The database cannot call us, so we look: often while tasks are coming, and seldom enough to idle cheaply.
_ALERT_POLL_SECONDS = 0.004
_IDLE_POLL_SECONDS = 0.025
_ALERT_FOR_SECONDS = 3
_LONGEST_REST_SECONDS = 0.04
_REST_PER_WORK = 5
_REFRESH_SECONDS = 0.25
_RELOAD_SECONDS = 3
_WAKE_BATCH = 500


class Rounds(Service):
    def __init__(self, leadership: Leadership, stopping: threading.Event, courier: Courier) -> None:
        super().__init__(leadership, stopping)
        self._courier = courier
        self._flights, self._throttle, self._durations = flights.Flights(), Throttle(), Durations()
        self._selection = Selection(self._flights, self._throttle, self._durations)
        self._capacity = Capacity([])
        self._term: tuple[int | None, int] | None = None
        self._after_lane = self._revision = -1
        self._next_wake: int | None = None
        self._flying = False
        self._active_at = self._refreshed_at = self._reloaded_at = 0.0

    def recover(self) -> None:
        self.leadership.falter()
        self._term = None

    def close(self) -> None:
        self.leadership.resign()

    def step(self) -> float:
        if not self.leadership.maintain(self._courier.up):
            return 0.5
        now = time.monotonic()
        if self._term != (term := (self.leadership.epoch, self._courier.connections)):
            self._term, self._refreshed_at, self._reloaded_at = term, 0, 0
            self._flights.forget()
        busy = self._flying or bool(self._selection.ready.queues)
        changed = tally.pending()
        refresh = now - self._refreshed_at >= _REFRESH_SECONDS and (busy or changed)
        reload = now - self._reloaded_at >= _RELOAD_SECONDS
        due = self._next_wake is not None and self._next_wake <= clock.now()
        paced = self._selection.ready.queues and any(limit.rate for limit in self._throttle.limits.values())
        if refresh or reload:
            self._refresh()
        if changed or refresh or reload or due or paced or self._after_lane >= 0:
            picked = self.leadership.transaction(lambda: self._round(changed, due, reload))
            for each in picked:
                self._flights.sent(each.token, each.priority)
            self._courier.carry(map(self._message, picked))
        if changed:
            self._active_at = now
        if self._after_lane >= 0:
            return 0
        if changed and self._selection.saturated:  # fewer and larger rounds leave the database to the workers
            return min(_LONGEST_REST_SECONDS, _REST_PER_WORK * (time.monotonic() - now))
        return _ALERT_POLL_SECONDS if now - self._active_at < _ALERT_FOR_SECONDS else _IDLE_POLL_SECONDS

    def _message(self, picked: Picked) -> messages.Message:
        task_ids, token, lane, priority = picked
        if len(task_ids) > 1:
            together = self._selection.together(lane, self._capacity)
            how = {"budget": self._capacity.bundle_budget(lane.queue), "together": together}
        else:
            how = {"brief": self._selection.ready.has(lane) and self._durations.is_brief(lane)}
        return messages.work(task_ids, token, lane.type, lane.queue, priority, how)

    def _refresh(self) -> None:
        workers = leases.live_workers()
        self._capacity, self._throttle.limits = Capacity(workers), limits.current(workers)
        self._refreshed_at = time.monotonic()

    def _round(self, changed: tally.Pending, due: bool, reload: bool) -> list[Picked]:
        # A deadlock starts the round again, with the cache of ready tasks already changed.
        reload, self._reloaded_at, reloaded_at = reload or not self._reloaded_at, 0, self._reloaded_at
        if due:
            to_promote, to_expire = backlog.woken(_WAKE_BATCH)
            transitions.promote(to_promote)
            transitions.expire(to_expire)
        if tally.Pending.RECEIPTS in changed:
            self._durations.learn(tally.redeem())
        timed = (tally.Pending.ROWS in changed or due or reload or self._after_lane >= 0) and self._tally()
        if due or timed or reload:
            self._next_wake = backlog.next_wake()
        in_flight = backlog.in_flight()
        if reload:
            self._selection.ready.reload(in_flight)
        if self._selection.ready.queues and self._revision != (revision := limits.revision()):
            self._refresh()
            self._revision = revision
        stranded = flights.stranded(in_flight, self._capacity, self._throttle)
        for message in stranded:
            transitions.hand_back(backlog.unclaimed(message), message.token)
        picked = []
        if self._courier.up:
            for message in self._flights.lost(in_flight, self._capacity):
                if message not in stranded and (task_ids := backlog.unclaimed(message)):
                    picked.append(Picked(task_ids, message.token, message.lane, self._flights.priority(message)))
            picked += self._selection.pick(in_flight, self._capacity)
        self._flying = bool(in_flight or picked)
        self._reloaded_at = time.monotonic() if reload else reloaded_at
        return picked

    def _tally(self) -> bool:
        """Take in what changed, and say whether any of it waits for a time."""
        rows = tally.run(self._after_lane)
        self._after_lane = rows[-1].lane.id if len(rows) == tally.BATCH else -1
        self._durations.learn(rows)
        self._selection.ready.take_in(rows)
        return any(row.expires_at or row.status in ("scheduled", "retrying") for row in rows)
