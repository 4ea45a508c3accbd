"""The models side by side: a table, and accuracy against the number of swaps."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.media.files import atomic_path
from harness.report.markdown import markdown_table
from harness.report.plots import sweep_of_runs
from harness.report.tables import interval, number

TASK, SWEEP = "vet_cup_mini", "vet_cup_mini_swaps"

Runs = Mapping[str, Mapping[str, Any]]
"""Results, by the name of the recipe."""


def scores_table(runs: Runs) -> str:
    summaries = {name: results["summary"][TASK] for name, results in runs.items()}
    rows = [
        [name, number(each["score"]), interval(each["ci95"]), number(each["chance"]), str(each["n"])]
        for name, each in summaries.items()
    ]
    return markdown_table(["Recipe", TASK, "95% CI", "Chance", "n"], rows, left_aligned=1)


def save_plot(runs: Runs, path: Path) -> None:
    with atomic_path(path) as scratch:
        sweep_of_runs(runs, SWEEP).savefig(scratch)
