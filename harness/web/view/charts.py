"""The data of the viewer's charts, for all finished runs together. The page does the drawing.

The charts here suit any task. A benchmark builds its own from the same parts, in `BenchmarkView.charts`.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, NotRequired, TypedDict

from harness.api.records import Interval
from harness.results.leaderboard import LeaderboardEntry, Ranking
from harness.results.plots import sweep_axis, sweep_lines, with_prompt_mark
from harness.results.tables import marks_of
from harness.web.view.literals import without_literals

_MOST_BREAKDOWN_VALUES = 16

Boards = Mapping[str, Sequence[Ranking]]
"""The rankings of each task and group."""
Category = float | str


class ChartPoint(TypedDict):
    """A value with its interval. A point with `marks`, which are warnings, is drawn hollow."""

    value: float | None
    ci95: Interval
    marks: str
    chance: NotRequired[float | None]
    conditions: NotRequired[str]
    """The run's conditions in words, where they differ within a series."""


class ChartSeries(TypedDict):
    """One line or set of dots, with a point or None for each category of its chart."""

    label: str
    note: str
    points: list[ChartPoint | None]


class Chart(TypedDict):
    """A chart as the page gets it. The categories run across a `lines` chart, and down a `dots` chart."""

    section: str
    """Its heading on the Plots tab."""
    title: str
    task: str
    """The task or group on whose leaderboard it is shown too."""
    kind: Literal["lines", "dots"]
    x: str
    y: NotRequired[str]
    categories: list[Category]
    series: list[ChartSeries]
    zero: NotRequired[bool]
    """Whether to draw a line at 0."""
    room: NotRequired[int]
    """The number of series to leave room for, so that the rows of several charts line up."""


Points = dict[Category, ChartPoint]
SeriesReader = Callable[[LeaderboardEntry, str], Iterator[tuple[str, Points]]]
"""Yields a run's series for a task or a group: what sets each apart from the run's others, and its points."""


class Series(NamedTuple):
    """A series before it is laid out. Its `label` names the model, which keeps its colour from chart to chart."""

    label: str
    note: str
    points: Points


def general_charts(boards: Boards) -> Iterator[Chart]:
    """The sweeps and the contrasts of each group."""
    for name, rankings in boards.items():
        _, best = rankings[0].places[0]
        axis = sweep_axis(best.results, name)[0] if best.results["configs"][name].get("matrix") else ""
        yield line_chart("Sweeps", name, read_series(boards, name, _sweep), x=axis, y="score")
        contrasts = read_series(boards, name, _contrasts)
        yield {**dot_chart("Failure steps and other contrasts", name, contrasts, x="paired difference"), "zero": True}


def breakdown_charts(boards: Boards) -> Iterator[Chart]:
    """A chart for each breakdown of each task."""
    for task, rankings in boards.items():
        runs = (entry.results for ranking in rankings for _, entry in ranking.places)
        for key in dict.fromkeys(key for results in runs for key in results.get("breakdowns", {}).get(task, {})):
            series = read_series(boards, task, partial(_breakdown, key))
            yield {**dot_chart("Breakdowns", f"by {key}", series, x="score"), "task": task}


def dot_chart(section: str, title: str, series: Sequence[Series], *, x: str, order: Sequence[Category] = ()) -> Chart:
    """A chart with a row of dots for each category. Those in `order` come first. `title` also stands as its task."""
    categories = list(dict.fromkeys([*order, *(category for line in series for category in line.points)]))
    return {
        "section": section,
        "title": title,
        "task": title,
        "kind": "dots",
        "x": x,
        "categories": categories,
        "series": [
            {"label": line.label, "note": line.note, "points": list(map(line.points.get, categories))}
            for line in series
        ],
    }


def line_chart(section: str, title: str, series: Sequence[Series], *, x: str, y: str) -> Chart:
    """A chart of lines over numbers. A named point, such as a control, stands after the line."""
    numbers = {category for line in series for category in line.points if not isinstance(category, str)}
    if not numbers:  # Names have more room down the side.
        return dot_chart(section, title, series, x=y)
    return {**dot_chart(section, title, series, x=x, order=sorted(numbers)), "kind": "lines", "y": y}


def read_series(boards: Boards, name: str, read: SeriesReader) -> list[Series]:
    """The series that `read` finds in each finished run of a task or a group."""
    return [
        Series(entry.label, ", ".join(filter(None, [variant, ranking.caption])), points)
        for ranking in boards[name]
        for _, entry in ranking.places
        if not entry.is_running
        for variant, points in read(entry, name)
    ]


def chart_point(entry: LeaderboardEntry, name: str, value: float | None, ci95: Interval) -> ChartPoint:
    """A point that carries the warnings of the run's score on the task or group `name`."""
    return {"value": value, "ci95": ci95, "marks": marks_of(entry.summary(name))}


def score_point(entry: LeaderboardEntry, task: str) -> ChartPoint:
    """A run's score on a task, with its chance level."""
    summary = entry.summary(task)
    return {**chart_point(entry, task, summary["score"], summary["ci95"]), "chance": summary["chance"]}


def _sweep(entry: LeaderboardEntry, group: str) -> Iterator[tuple[str, Points]]:
    if matrix := entry.results["configs"][group].get("matrix"):
        categories = list(map(_as_category, next(iter(matrix.values()))))
        for name, tasks in sweep_lines(entry.results, group):
            points, prompts = [score_point(entry, task) for task in tasks], entry.results["prompts"]
            for point, task in zip(points, tasks, strict=True):
                point["marks"] = with_prompt_mark(point["marks"], prompts[task], prompts[tasks[0]])
            yield name, dict(zip(categories, points, strict=True))


def _as_category(label: object) -> Category:
    """A number if the label reads as one. JSON has made text of the numbers that were keys."""
    try:
        number = float(str(label))
    except ValueError:
        return label if isinstance(label, str) else json.dumps(label)
    return number if math.isfinite(number) else str(label)


def _contrasts(entry: LeaderboardEntry, group: str) -> Iterator[tuple[str, Points]]:
    if contrasts := entry.results.get("contrasts", {}).get(group):
        points: Points = {
            label: chart_point(entry, group, contrast["difference"], contrast["ci95"])
            for label, contrast in contrasts.items()
        }
        yield "", points


def _breakdown(key: str, entry: LeaderboardEntry, task: str) -> Iterator[tuple[str, Points]]:
    estimates = entry.results.get("breakdowns", {}).get(task, {}).get(key, {})
    if 1 < len(estimates) <= _MOST_BREAKDOWN_VALUES:
        points: Points = {
            label: {**chart_point(entry, task, estimate["score"], estimate["ci95"]), "chance": estimate["chance"]}
            for label, estimate in zip(without_literals(estimates), estimates.values(), strict=True)
        }
        yield "", points
