import logging
from typing import Any, Literal

from taskhub import current, task
from tests.harness import ledger

log = logging.getLogger(__name__)


@task(name="dashboard_stages", public=True)
def stages(gate: str, note: str = "Begun"):
    """Reports progress, and then waits for the test."""
    log.info("Note: %s", note)
    current().progress(1, 4, note)
    ledger.pass_gate(gate)
    return {"note": note}


@task(name="dashboard_form", public=True)
def form(
    count: int,
    name: str = "nobody",
    colour: Literal["red", "green"] = "red",
    loud: bool = False,
    tags: list[int] | None = None,
    anything: Any = None,
):
    return {"count": count, "name": name, "colour": colour, "loud": loud, "tags": tags, "anything": anything}
