"""An installation of its own for a command, outside pytest."""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness.stacks import STACKS, Stacks

NAMES = ("mysql", "postgres", "embedded")


class _Folders:
    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="taskhub-chaos-"))

    def mktemp(self, name):
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.root))


def servers(stacks, stack):
    """The stack's database and broker servers; None for each that is embedded."""
    return tuple(kind and stacks.server(kind) for kind in STACKS[stack])


@contextmanager
def installation(stack):
    """Yields a cluster and its servers. Logs and the ledger are kept if anything goes wrong."""
    for kind in filter(None, STACKS[stack]):
        if missing := kind.missing():
            sys.exit(f"{missing}\nOr run it with no servers: --stack embedded")
    folders = _Folders()
    with Stacks(folders) as stacks, stacks.cluster(stack) as cluster:
        try:
            yield cluster, *servers(stacks, stack)
        except BaseException:
            print(f"The processes' logs and the ledger are in {cluster.folder}")
            raise
    shutil.rmtree(folders.root)
