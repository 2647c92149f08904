from operator import itemgetter

import click

from taskhub.cli import client, output

_QUEUES: output.Columns = {
    "queue": lambda queue: queue["name"] + (" (paused)" if queue["paused"] else ""),
    "waiting": itemgetter("waiting"),
    "oldest": lambda queue: None if (age := queue["oldestWaitingSeconds"]) is None else f"{age:,.0f} s",
    "running": lambda queue: queue["counts"]["running"],
    "dead": lambda queue: queue["counts"]["dead"],
    "workers": itemgetter("workers"),
}


@click.command()
@client.tenant_option
@output.json_option
def command(tenant: str | None, as_json: bool) -> None:
    """Count tasks, and show queues and workers."""
    api = client.connect(tenant)
    summary, queues, workers = (
        api.get("api/summary"),
        api.get("api/queues")["results"],
        api.get("api/workers")["results"],
    )
    if as_json:
        output.data({**summary, "queues": queues, "workers": workers})
        return
    output.table(list(summary["counts"]), [[f"{count:,}" for count in summary["counts"].values()]])
    click.echo()
    output.listing(queues, False, _QUEUES)
    click.echo()
    rows = [(w["name"], w["running"], w["slots"], ", ".join(w["queues"])) for w in workers]
    output.table(("worker", "running", "slots", "queues"), rows, empty="No worker is running.")
