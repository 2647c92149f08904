"""The targets, and the tables that compare the medians with them."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table

Samples = Mapping[tuple[str, str], Sequence[float]]  # by contender and figure

HEADINGS = {
    "drain": "Drain /s",
    "submit": "Submit /s",
    "bulk": "Bulk /s",
    "pickup": "Pick-up ms",
    "http": "HTTP /s",
    "http-p99": "HTTP p99 ms",
    "http-bulk": "HTTP bulk /s",
}


@dataclass(frozen=True)
class Target:
    """The ratio of our figure to the best of the peers' must reach `ratio`; for a time, it must stay below it."""

    figure: str
    ours: str
    peers: Sequence[str]
    ratio: float
    peers_figure: str = ""  # where it is not the same as ours
    is_time: bool = False


TARGETS = (
    Target("drain", "taskhub", ["celery"], 5),
    Target("drain", "taskhub", ["procrastinate", "django-tasks-db", "django-dramatiq"], 2),
    Target("drain", "taskhub-unbundled", ["celery"], 1.5),
    Target("drain", "taskhub-repeatable", ["pgqueuer"], 2),
    Target("drain", "taskhub-repeatable", ["pgqueuer-tuned"], 1),
    Target("submit", "taskhub", ["celery"], 2),
    Target("bulk", "taskhub", ["celery"], 10, peers_figure="submit"),
    Target("http-bulk", "taskhub", ["celery"], 5, peers_figure="submit"),
    Target("pickup", "taskhub", ["celery"], 2.5, is_time=True),
    Target("http", "taskhub", ["plain-django"], 2.5),
    Target("http-p99", "taskhub", ["plain-django"], 1, is_time=True),
)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def print_report(samples: Samples) -> None:
    console = Console(width=120)
    for table in (_medians(samples), _ratios(samples)):
        if table.row_count:
            console.print(table)


def _medians(samples: Samples) -> Table:
    figures = [figure for figure in HEADINGS if any(figure == taken for _, taken in samples)]
    table = Table("Median", box=box.MARKDOWN)
    for figure in figures:
        table.add_column(HEADINGS[figure], justify="right")
    for name in dict.fromkeys(name for name, _ in samples):
        row = [samples.get((name, figure)) for figure in figures]
        table.add_row(name, *(number(statistics.median(values)) if values else "" for values in row))
    return table


def _ratios(samples: Samples) -> Table:
    medians = {key: statistics.median(values) for key, values in samples.items()}
    table = Table("Measure", "Contender", "Against", "Ratio", "Target", "", box=box.MARKDOWN)
    for target in TARGETS:
        theirs = target.peers_figure or target.figure
        peers = [(medians[peer, theirs], peer) for peer in target.peers if (peer, theirs) in medians]
        if not peers or (target.ours, target.figure) not in medians:
            continue
        best, peer = min(peers) if target.is_time else max(peers)
        ratio = medians[target.ours, target.figure] / best
        met = ratio < target.ratio if target.is_time else ratio >= target.ratio
        table.add_row(
            HEADINGS[target.figure],
            target.ours,
            f"{peer} {target.peers_figure}".strip(),
            f"{ratio:.2f}x",
            f"{'under' if target.is_time else 'at least'} {target.ratio:g}x",
            "met" if met else "MISSED",
        )
    return table
