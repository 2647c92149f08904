"""What the live workers can take."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from taskhub import conf
from taskhub.store.leases import LiveWorker


class Capacity:
    def __init__(self, workers: Sequence[LiveWorker]) -> None:
        self.repeatable = {name for worker in workers for name, facts in worker.types.items() if "repeatable" in facts}
        self.alone = {name for worker in workers for name, facts in worker.types.items() if "alone" in facts}
        self.workers: dict[str, list[LiveWorker]] = defaultdict(list)
        self.slots: Counter[str] = Counter()
        self._slots_for: dict[tuple[str, str], int] = {}
        for worker in workers:
            for queue in worker.queues if worker.consuming else ():
                self.workers[queue].append(worker)
                self.slots[queue] += worker.slots

    def slots_for(self, queue: str, type: str) -> int:
        """The slots on this queue whose workers know the type."""
        if (queue, type) not in self._slots_for:
            knowing = (worker.slots for worker in self.workers.get(queue, ()) if type in worker.types)
            self._slots_for[queue, type] = sum(knowing)
        return self._slots_for[queue, type]

    def bundle_budget(self, queue: str) -> float:
        """Seconds. Urgent work waits for any one slot to come free, so with more slots each may be held for longer."""
        settings = conf.settings()
        return min(settings.bundle_seconds * max(self.slots[queue] / 2, 1), settings.longest_bundle_seconds)
