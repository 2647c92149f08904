import pytest

from tests.chaos import rig, run
from tests.faults.support import on_servers

# test_broker.py and test_shutdown.py have the other faults, and `make chaos` deals them all.
PLANS = {
    "embedded": ["kill_child", "freeze_worker", "wipe_broker", "kill_dispatcher", "kill_worker_parent"],
    "mysql": ["drop_database_connections", "kill_worker", "freeze_worker_parent", "freeze_dispatcher", "kill_database"],
}


def chaos(stacks, cluster, tasks, plan=None, fence=True):
    stack = "mysql" if cluster.broker_url else "embedded"
    return run.run(cluster, *rig.servers(stacks, stack), 7, tasks, plan or PLANS[stack], fence)


@pytest.mark.timeout(480)
def test_a_short_chaos_run_breaks_no_promise(stacks, cluster):
    outcome = chaos(stacks, cluster, 500)
    assert outcome.broken == {}
    assert outcome.figures["tasks accepted"] >= 500
    assert outcome.figures["attempts whose process was lost"] >= 5


@on_servers
def test_without_the_fence_the_checks_fail(stacks, cluster):
    outcome = chaos(stacks, cluster, 1, ["freeze_worker_parent"], fence=False)
    assert outcome.broken.keys() & {"record differs from the ledger", "illegal audit trail"}
