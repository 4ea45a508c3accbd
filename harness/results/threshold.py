"""The result of a threshold search: its file, its words and its plot."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

import numpy as np

from harness.api.records import TaskSummary
from harness.results.plots import (
    COLOURS,
    GREY,
    PlotPoint,
    add_legend,
    chance_style,
    in_words,
    marker_style,
    new_figure,
    wrapped,
)
from harness.results.saved import THRESHOLD_FILE
from harness.results.tables import interval, markdown_table, marks_of, number
from harness.scoring.threshold import ThresholdVerdict
from harness.utils.files import atomic_path, write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FILE = "threshold.png"

Ending = Literal["settled", "episodes", "documents", "max_cost", "failures"]
"""Why a search stopped. `documents` means that the levels which matter had no new ones."""

_MOST_TICKS = 21


class LevelRecord(TypedDict):
    """One level of a search. Only one that was played has `summary` and `results`."""

    level: float
    observations: int
    """The scores that the fit used. Repeats and failures aren't among them."""
    fitted: float
    chance: float
    """Interpolated where nothing was observed. It is 0 if the task states none."""
    summary: NotRequired[TaskSummary]
    results: NotRequired[str]
    """The name of its results file, in the same folder."""


class ThresholdResult(TypedDict):
    """The content of `threshold.json`. `schemas/threshold.schema.json` describes each key."""

    format_version: Literal[1]
    model_name: str
    date: float
    task: str
    key: str
    metric: str
    verdict: ThresholdVerdict
    threshold: float | None
    easier_end: float | None
    harder_end: float | None
    ending: Ending
    incomplete: bool
    max_episodes: int
    asked: int
    spent: float | None
    dispersion: float
    rounds: list[float]
    levels: list[LevelRecord]


def search_folder(model_folder: Path, task: str) -> Path:
    """The path for a new search's files."""
    return model_folder / f"threshold_{task}_{datetime.now():%Y-%m-%dT%H-%M-%S.%f}"


def save_threshold(folder: Path, result: ThresholdResult) -> None:
    """Write the result, and then the plot, so that a fault in drawing loses nothing."""
    write_json(folder / THRESHOLD_FILE, result)
    if result["verdict"] != "unknown":
        with atomic_path(folder / PLOT_FILE) as scratch:
            draw_threshold(result).savefig(scratch)


def finding(result: ThresholdResult) -> str:
    """What the search found, in a sentence or two."""
    key, easiest, hardest = result["key"], result["levels"][0]["level"], result["levels"][-1]["level"]
    easier, harder = result["easier_end"], result["harder_end"]
    start = f"easier than {easiest:g}" if easier is None else _rounded(easier, result)
    end = f"harder than {hardest:g}" if harder is None else _rounded(harder, result)
    bounds = f"95% interval: {start} to {end}"
    is_outside = (easier, harder) in ((None, easiest), (hardest, None))
    doubt = "" if is_outside else f" That is not certain ({bounds})."
    if result["threshold"] is not None:
        return f"The score falls halfway to chance at {key} = {_rounded(result['threshold'], result)} ({bounds})."
    return {
        "above": f"Above the range: the score has not fallen halfway to chance at {key} = {hardest:g}.{doubt}",
        "below": (
            f"Below the range: the score beats chance, but has already fallen over halfway to chance at {key} = "
            f"{easiest:g}.{doubt}"
        ),
        "at_chance": f"At chance throughout: no level's score can be told from guessing, not even at {key} = "
        f"{easiest:g}.{'' if is_outside else f' The threshold may still be in the range ({bounds}).'}",
        "reversed": f"No threshold: the score rises from {key} = {easiest:g} to {hardest:g}.",
        "unknown": "No threshold: no episode was scored.",
    }[result["verdict"]]


def level_table(result: ThresholdResult) -> str:
    """The levels that were played."""
    header = [result["key"], "Episodes", "Counted", result["metric"], "95% CI", "Chance", "Fit", "Notes"]
    rows = [
        [
            *(f"{level['level']:g}", str(summary["n"]), str(level["observations"]), number(summary["score"])),
            *(interval(summary["ci95"]), number(summary["chance"])),
            *(number(level["fitted"] if has_curve(result) else None), _notes(summary)),
        ]
        for level in result["levels"]
        if (summary := level.get("summary"))
    ]
    width = len(header) - (not any(row[-1] for row in rows))
    return markdown_table(header[:width], [row[:width] for row in rows], left_aligned=0)


def draw_threshold(result: ThresholdResult) -> "Figure":
    """The levels, evenly spaced and easiest first, with their scores, the fitted curve and the threshold."""
    from matplotlib.lines import Line2D

    levels = result["levels"]
    places, chances = np.arange(len(levels)), np.array([level["chance"] for level in levels])
    figure, axes = new_figure("", "", "")
    figure.suptitle(wrapped(f"{result['task']}: {result['model_name']}", 60), x=0.02, ha="left")
    axes.set_title(wrapped(("Incomplete. " * result["incomplete"]) + finding(result), 88), loc="left", fontsize=8)
    axes.set(xlabel=wrapped(f"{result['key']}, from easy to hard", 60), ylim=(-0.03, 1.1))
    axes.set(ylabel=wrapped(f"{in_words(result['metric'])}, with 95% CI", 30), xlim=(-0.6, len(levels) - 0.4))
    ticks = places[:: -(-len(levels) // _MOST_TICKS)]
    labels = [f"{levels[place]['level']:g}" for place in ticks]
    axes.set_xticks(ticks, labels, fontsize=8, rotation=90 * (sum(map(len, labels)) > 56))
    axes.plot(places, chances, **chance_style())
    entries = [(Line2D([], [], **marker_style(0), linestyle=""), "Score (n at the top)")]
    if has_curve(result):
        entries.append((axes.plot(places, [level["fitted"] for level in levels], color=COLOURS[0])[0], "Fit"))
        entries.append((axes.plot(places, (1 + chances) / 2, color=GREY, linestyle=":")[0], "Halfway"))
        left, right = axes.get_xlim()
        span = _place(result, result["easier_end"], left), _place(result, result["harder_end"], right)
        axes.axvspan(*span, color=COLOURS[1], alpha=0.15, linewidth=0)
        if result["threshold"] is not None:
            axes.axvline(_place(result, result["threshold"], left), ymax=0.92, color=COLOURS[1])
        entries.append((Line2D([], [], color=COLOURS[1], alpha=0.3, linewidth=8), "Threshold's 95% interval"))
    points = []
    for place, level in enumerate(levels):
        if (summary := level.get("summary")) and summary["score"] is not None:
            points.append(point := PlotPoint(summary["score"], summary["ci95"], level["chance"], marks_of(summary)))
            if point.ci95:
                axes.vlines(place, point.ci95[0], point.ci95[1], color=COLOURS[0], linewidth=1, alpha=0.65)
            axes.plot(place, summary["score"], **marker_style(0, bool(point.marks)), zorder=3)
            axes.text(place, 1.04, str(level["observations"]), ha="center", fontsize=7)
    figure.set_figheight(figure.get_figheight() + add_legend(figure, entries, points))
    return figure


def has_curve(result: ThresholdResult) -> bool:
    """Whether the fitted curve means anything."""
    return result["verdict"] not in ("reversed", "unknown")


def _notes(summary: TaskSummary) -> str:
    counts = {"failed": summary["errors"], "unparsed": summary["unparsed"], "truncated": summary["truncated"]}
    counts["refused"] = summary.get("refused", 0)
    return ", ".join([*(f"{count} {name}" for name, count in counts.items() if count), *summary.get("marks", [])])


def _place(result: ThresholdResult, value: float | None, otherwise: float) -> float:
    if value is None:
        return otherwise
    values, places = zip(*sorted((level["level"], place) for place, level in enumerate(result["levels"])), strict=True)
    return float(np.interp(value, values, places))


def _rounded(value: float, result: ThresholdResult) -> str:
    """To about a tenth of the smallest step between levels."""
    step = np.abs(np.diff([level["level"] for level in result["levels"]])).min()
    return f"{value:.{max(0, int(np.ceil(1 - np.log10(step) - 1e-9)))}f}"
