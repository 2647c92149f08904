import time

import pytest

from taskhub.store import refusals


@pytest.fixture
def refused(time_machine, monkeypatch):
    """Stops the clock, so that no window ends within a test, and lists the refusals that the metrics would count."""
    time_machine.move_to(time.time(), tick=False)
    monkeypatch.setattr(refusals, "count", (counted := []).append)
    return counted
