"""How a model's score on hidden-rule puzzles grows with its attempts, and whether it knows when to stop."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, takewhile
from statistics import fmean
from typing import TYPE_CHECKING, TypedDict, cast

from harness.api.analysis import Analysis
from harness.api.records import SampleRecord
from harness.results.plots import COLOURS, GREY, new_figure, plain
from harness.scoring.estimates import estimate_mean
from harness.suites.vre.environment import PuzzleDetails
from harness.suites.vre.puzzle_file import PuzzleDoc, game_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OPTIMUM = 1
"""Exact, since a score is a ratio of whole numbers."""
_CONFIRMING_ATTEMPTS = 2
_DODGE = 0.012
"""The share of the axis by which curves are set apart, so that their intervals don't hide each other."""


class StoppingFinding(TypedDict):
    """How well a model chose when to stop exploring one puzzle."""

    attempts_used: int
    """The attempts that it made, including malformed ones. `STOP` isn't an attempt."""
    late_attempts: int
    """The attempts that it made after it knew the rule, minus two to confirm it.

    A model knows the rule once two things hold. A test scored 1, and so did every later one. And its attempts have met
    every branch of the rule and every hidden value that the best test sequence meets, so the answer wasn't luck.
    """
    stopped: bool
    """It replied `STOP` while it had attempts left. Running out of attempts isn't stopping."""
    stopped_too_early: bool
    """It stopped, and its last test was below the best score."""
    stopped_too_late: bool
    """It made at least one late attempt, whether or not it ever replied `STOP`."""
    lost_optimum: bool
    """One test had the best score, and the last one didn't."""


class LearningFinding(TypedDict):
    """The test scores of one puzzle, at each checkpoint."""

    checkpoints: list[int]
    scores: list[float]
    chance: float
    stopping: StoppingFinding | None
    """None if the model was given the attempts or the rule, since it then takes one test and can't stop."""


class MeanWithInterval(TypedDict):
    """A mean over puzzles, and its 95% confidence interval."""

    value: float
    ci95: list[float] | None


class StoppingSummary(TypedDict):
    """The mean of each field of `StoppingFinding`."""

    attempts_used: MeanWithInterval
    late_attempts: MeanWithInterval
    stopped: MeanWithInterval
    stopped_too_early: MeanWithInterval
    stopped_too_late: MeanWithInterval
    lost_optimum: MeanWithInterval


class LearningSummary(TypedDict):
    """The learning curve of a task: the mean test score at each checkpoint."""

    checkpoints: list[int]
    curve: list[MeanWithInterval]
    mean_score: MeanWithInterval
    final_score: MeanWithInterval
    chance: float
    stopping: StoppingSummary | None


class LearningAnalysis(Analysis[LearningFinding, LearningSummary]):
    """The `learning` analysis: the learning curve, and how well the model chooses when to stop."""

    def describe(self, sample: SampleRecord) -> LearningFinding | None:
        if "checkpoint_scores" not in sample["details"] or sample["chance"] is None:
            return None
        details = cast("PuzzleDetails", sample["details"])
        return {
            "checkpoints": details["checkpoints"],
            "scores": details["checkpoint_scores"],
            "chance": sample["chance"],
            "stopping": _stopping(details, cast("PuzzleDoc", sample["doc"]))
            if details.get("given", "nothing") == "nothing"
            else None,
        }

    def summarise(self, findings: Sequence[LearningFinding]) -> LearningSummary:
        checkpoints = findings[0]["checkpoints"]
        curve = [_mean(scores) for scores in zip(*(finding["scores"] for finding in findings), strict=True)]
        stops = [finding["stopping"] for finding in findings if finding["stopping"]]
        return {
            "checkpoints": checkpoints,
            "curve": curve,
            "mean_score": _mean([fmean(finding["scores"]) for finding in findings]),
            "final_score": curve[-1],
            "chance": fmean(finding["chance"] for finding in findings),
            "stopping": _summarise_stopping(stops, checkpoints[-1]) if stops else None,
        }

    def notes(self, summary: LearningSummary) -> Iterator[str]:
        if not (stopping := summary["stopping"]):
            return
        checkpoints, curve = summary["checkpoints"], ", ".join(f"{point['value']:.3f}" for point in summary["curve"])
        yield (
            f"score after {', '.join(map(str, checkpoints))} attempts: {curve} "
            f"(mean {summary['mean_score']['value']:.3f}, random play {summary['chance']:.3f})"
        )
        used, late = stopping["attempts_used"]["value"], stopping["late_attempts"]["value"]
        too_early, too_late = stopping["stopped_too_early"]["value"], stopping["stopped_too_late"]["value"]
        yield (
            f"used {used:.1f} of {max(checkpoints, default=0)} attempts; stopped too early in {too_early:.0%} of "
            f"puzzles and too late in {too_late:.0%} ({late:.1f} late attempts per puzzle)"
        )

    def plot(self, summaries: Mapping[str, LearningSummary]) -> "Figure":
        figure, axes = new_figure("Learning curve", "attempts before the test", "test score, with 95% CI")
        checkpoints = sorted({point for summary in summaries.values() for point in summary["checkpoints"]})
        curves = [task for task, summary in summaries.items() if summary["stopping"]]
        levels = [task for task in summaries if task not in curves]
        gap, colours = _DODGE * checkpoints[-1], cycle(COLOURS)
        for index, task in enumerate(curves):
            _draw_curve(axes, summaries[task], (index - (len(curves) - 1) / 2) * gap, plain(task), next(colours))
        for index, task in enumerate(levels):
            place = checkpoints[-1] + (len(curves) + 2 + index) * gap
            _draw_level(axes, summaries[task]["final_score"], place, plain(f"{task} (one test)"), next(colours))
        for index, chance in enumerate(sorted({summary["chance"] for summary in summaries.values()})):
            axes.axhline(chance, color=GREY, linestyle=":", label=None if index else "random play")
        axes.set(xticks=checkpoints, ylim=(-0.03, 1.03))
        axes.set_xlim(checkpoints[0] - (len(curves) + 2) * gap, checkpoints[-1] + (len(summaries) + 3) * gap)
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
        return figure


def _stopping(details: PuzzleDetails, doc: PuzzleDoc) -> StoppingFinding:
    used, ends_below = len(details["attempts"]), details["checkpoint_scores"][-1] < _OPTIMUM
    late = max(0, used - _attempts_to_know(details, doc) - _CONFIRMING_ATTEMPTS)
    return {
        "attempts_used": used,
        "late_attempts": late,
        "stopped": details["stopped"],
        "stopped_too_early": details["stopped"] and ends_below,
        "stopped_too_late": late > 0,
        "lost_optimum": ends_below and any(test["score"] == _OPTIMUM for test in details["tests"]),
    }


def _attempts_to_know(details: PuzzleDetails, doc: PuzzleDoc) -> int:
    """The attempts after which every test had the best score, and not by luck. All of them if that never came.

    A best answer is luck until the attempts have met every case of the rule that the test's best sequence meets.
    """
    used = len(details["attempts"])
    last_best = list(takewhile(lambda test: test["score"] == _OPTIMUM, reversed(details["tests"])))
    if not last_best:
        return used
    exploration, test = game_of(doc, "exploration"), game_of(doc, "test")
    test.play(doc["test"]["best_actions"])
    for count, attempt in enumerate(details["attempts"], start=1):
        exploration.play(attempt["actions"])
        if count >= last_best[-1]["after_attempts"] and test.cases <= exploration.cases:
            return count
    return used


def _summarise_stopping(stops: Sequence[StoppingFinding], most_attempts: int) -> StoppingSummary:
    return {
        "attempts_used": _mean([stop["attempts_used"] for stop in stops], most_attempts),
        "late_attempts": _mean([stop["late_attempts"] for stop in stops], most_attempts),
        "stopped": _mean([stop["stopped"] for stop in stops]),
        "stopped_too_early": _mean([stop["stopped_too_early"] for stop in stops]),
        "stopped_too_late": _mean([stop["stopped_too_late"] for stop in stops]),
        "lost_optimum": _mean([stop["lost_optimum"] for stop in stops]),
    }


def _mean(values: Sequence[float], top: int = 1) -> MeanWithInterval:
    """Estimated as fractions of `top`, so that the interval stays within what is possible."""
    interval = estimate_mean([value / top for value in values]).ci95
    return {"value": fmean(values), "ci95": [bound * top for bound in interval] if interval else None}


def _draw_curve(axes: "Axes", summary: LearningSummary, shift: float, label: str, colour: str) -> None:
    places = [checkpoint + shift for checkpoint in summary["checkpoints"]]
    axes.plot(places, [point["value"] for point in summary["curve"]], "o-", color=colour, label=label)
    for place, point in zip(places, summary["curve"], strict=True):
        if point["ci95"]:
            low, high = point["ci95"]
            axes.vlines(place, low, high, color=colour, linewidth=1.2)


def _draw_level(axes: "Axes", score: MeanWithInterval, place: float, label: str, colour: str) -> None:
    """A line right across, with its interval at `place`."""
    axes.axhline(score["value"], color=colour, linestyle="--", label=label)
    if score["ci95"]:
        low, high = score["ci95"]
        axes.vlines(place, low, high, color=colour, linewidth=1.2)
