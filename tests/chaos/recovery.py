"""Measure how soon work resumes after each kind of fault, with every setting at its default."""

import os
import signal
import sys
import time

import click

from taskhub import conf
from taskhub.models import Stage, Task
from taskhub.store import db, leases
from tests.chaos import rig
from tests.servers import wait_for
from tests.task_types.basic import mark


class Trial:
    """Each measure returns the seconds from its fault until a task starts again."""

    def __init__(self, cluster, database, broker):
        self.cluster, self.database, self.broker = cluster, database, broker
        self.dispatchers = [cluster.dispatcher(), cluster.dispatcher()]
        self.workers = {worker.name: worker for worker in (cluster.worker(slots=1), cluster.worker(slots=1))}

    def start_of(self, task, attempt=1):
        entries = lambda: [e for e in self.cluster.ledger("start", task) if e.attempt == attempt]  # noqa: E731
        return wait_for(entries, f"attempt {attempt} to start", 120)[0]

    def _rerun_after(self, fault):
        task = mark.delay(until=(gate := f"{time.time()}"))
        running, struck = self.start_of(task), time.time()
        fault(running)
        seconds = self.start_of(task, 2).at - struck
        self.cluster.open_gate(gate)
        return seconds

    def dead_child(self):
        return self._rerun_after(lambda running: os.kill(running.pid, signal.SIGKILL))

    def dead_worker(self):
        seconds = self._rerun_after(lambda running: self.workers.pop(running.worker).kill())
        worker = self.cluster.worker(slots=1)
        self.workers[worker.name] = worker
        return seconds

    def _takeover_after(self, number):
        name = wait_for(leases.live_leader, "a leader").name
        [leader] = [each for each in self.dispatchers if name.endswith(f":{each.pid}")]
        struck = time.time()
        leader.signal_all(number)
        seconds = self.start_of(mark.delay()).at - struck
        leader.kill()
        self.dispatchers.append(standby := self.cluster.dispatcher())
        wait_for(lambda: "Dispatcher started" in standby.log.read_text(), "a standby")
        return seconds

    def dead_dispatcher(self):
        return self._takeover_after(signal.SIGKILL)

    def frozen_dispatcher(self):
        return self._takeover_after(signal.SIGSTOP)

    def wiped_broker(self):
        """From the broker's return, for a task whose message was in it."""
        for busy in [mark.delay(until=(gate := f"{time.time()}")), mark.delay(until=gate)]:
            self.start_of(busy)
        task = mark.delay()
        wait_for(Task.objects.filter(id=task.id, stage=Stage.SENT).exists, "the task to be sent")
        self.broker.kill()
        self.cluster.open_gate(gate)
        self.broker.wipe()
        returned = time.time()
        return self.start_of(task).at - returned

    def long_database_outage(self):
        """From the database's return. The task that ran through the outage must not run again."""
        lease = conf.settings().lease_seconds
        self.start_of(healthy := mark.delay(until=(gate := f"{time.time()}")))
        self.database.kill()
        time.sleep(1.5 * lease)
        self.database.start()
        returned = time.time()
        db.reconnect()
        seconds = self.start_of(mark.delay()).at - returned
        time.sleep(lease + 5)  # by now a rescue would have come
        self.cluster.open_gate(gate)
        if self.cluster.wait(healthy).attempts != 1 or len(self.cluster.ledger("start", healthy)) != 1:
            raise click.ClickException("The outage made a healthy task run again.")
        return seconds


TARGETS = {"dead_child": 3, "dead_worker": 40, "dead_dispatcher": 10, "frozen_dispatcher": 10}
WITH_SERVERS = {"wiped_broker": 10, "long_database_outage": 10}


@click.command(help=__doc__)
@click.option("--stack", type=click.Choice(rig.NAMES), default="mysql", show_default=True)
@click.option("--repeat", type=click.IntRange(1, 20), default=1, show_default=True, help="Report the slowest of these.")
def main(stack, repeat):
    with rig.installation(stack) as installation:
        trial, missed = Trial(*installation), False
        for name, target in (TARGETS | ({} if stack == "embedded" else WITH_SERVERS)).items():
            slowest = 0
            for _ in range(repeat):
                slowest = max(slowest, getattr(trial, name)())
                trial.cluster.drain()
            missed |= slowest > target
            verdict = "MISSED" if slowest > target else "within"
            click.echo(f"{name.replace('_', ' '):22}{slowest:6.1f} s   {verdict} {target} s")
        click.echo(f"Load average: {os.getloadavg()[0]:.1f}")
        if missed:
            sys.exit(1)


if __name__ == "__main__":
    main()
