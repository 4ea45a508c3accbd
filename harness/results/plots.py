"""The plots of a run: its sweeps, its contrasts, and those of its analyses. Exported figures share their style."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.api.records import Results
from harness.api.registry import ANALYSES
from harness.results.tables import marks_of, metric_note, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""From Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#777777"
WIDTH = 6.4
"""Of a figure, in inches: about that of the text on a page."""

# One more than the colours, so that 56 models each get another pair.
_MARKERS = "os^DvPX<"
_DASHES = ("-", "--", ":", "-.")
# Points that span more than this factor would crowd one end of an even axis.
_LOGARITHMIC_FROM = 8
_CHARACTERS_ACROSS = 64
_MOST_LINES = 3


class PlotPoint(NamedTuple):
    """A score as it is drawn. One with `marks`, which are warnings, is hollow."""

    score: float | None
    ci95: Sequence[float] | None
    chance: float | None
    marks: str


class Line(NamedTuple):
    """One line of a sweep, with a point or None at each place of the x-axis."""

    name: str
    points: Sequence[PlotPoint | None]
    style: int
    """Chooses its colour and its marker."""
    dashes: int = 0
    """Tells apart the lines that share a style."""


def plots(results: Results) -> "Iterator[tuple[str, Figure]]":
    """Every figure of a run, each with a name that suits a file."""
    for group in results["group_subtasks"]:
        if "matrix" in results["configs"][group]:
            yield group, sweep_of_runs({"": results}, group, f"{group}: {results['model_name']}")
    for group in results["contrasts"]:
        yield f"{group}_contrasts", _contrasts(results, group)
    by_task = results["analyses"]
    for name in dict.fromkeys(name for by_name in by_task.values() for name in by_name):
        summaries = {task: by_name[name] for task, by_name in by_task.items() if name in by_name}
        if figure := ANALYSES.get(name)().plot(summaries):
            yield name, figure


def sweep_lines(results: Results, group: str) -> Iterator[tuple[str, list[str]]]:
    """The lines of a sweep's plot: each line's name, and its task at each point.

    The first axis of the `matrix` is the x-axis. Each combination of the other axes is a line.
    """
    _, *others = results["configs"][group]["matrix"].items()
    names = results["configs"][group].get("axis_labels", {})
    tasks, lines = results["group_subtasks"][group], list(product(*(labels for _, labels in others)))
    for index, labels in enumerate(lines):
        words = (label if isinstance(label, str) else json.dumps(label) for label in labels)
        name = ", ".join(f"{names.get(axis, axis)} {word}" for (axis, _), word in zip(others, words, strict=True))
        yield name, tasks[index :: len(lines)]


def sweep_axis(results: Results, group: str) -> tuple[str, list[Any]]:
    """The name of a sweep's x-axis, and the labels of its points."""
    config = results["configs"][group]
    axis, points = next(iter(config["matrix"].items()))
    return config.get("axis_labels", {}).get(axis) or in_words(axis.rpartition(".")[2]), points


def with_prompt_mark(marks: str, prompt: str, first_prompt: str) -> str:
    """The marks of a sweep's point. A prompt variant applies only to the points that have it, which is marked too."""
    return ", ".join(filter(None, [marks, f"prompt {prompt}" if prompt != first_prompt else ""]))


def sweep_of_runs(runs: Mapping[str, Results], group: str, title: str = "") -> "Figure":
    """A figure of the same sweep in several runs, which are given by their names."""
    lines: list[Line] = []
    for run, results in runs.items():
        for name, tasks in sweep_lines(results, group):
            points = [_point(results, task, tasks[0]) for task in tasks]
            lines.append(Line(", ".join(filter(None, [run, name])) or "Score", points, style=len(lines)))
    first = next(iter(runs.values()))
    metric = next(iter(first["higher_is_better"][first["group_subtasks"][group][0]]))
    return draw_sweep(title or group, *sweep_axis(first, group), metric_label(first, group, metric), lines)


def metric_label(results: Results, group: str, metric: str) -> str:
    """A sweep's metric in words, with what a reader should know of it."""
    note = metric_note(results, group, metric)
    return in_words(metric) + (f" ({note})" if note else "")


def draw_sweep(title: str, axis: str, labels: Sequence[Any], metric: str, lines: Sequence[Line]) -> "Figure":
    """Draw lines over the points that `labels` names, with their intervals and the chance level."""
    figure, axes = new_figure("", "", "")
    axes.set_title(wrapped(title, 60), loc="left")
    axes.set(xlabel=wrapped(axis, 60), ylabel=wrapped(f"{metric}, with 95% CI", 30))
    places = _lay_out(axes, labels)
    gap = min((right - left for left, right in pairwise(sorted(set(places)))), default=1)
    is_joined = [not isinstance(label, str) for label in labels]
    # The lines stand a little apart at each point, so that their intervals don't cover each other.
    step = min(0.06, 0.6 / len(lines)) * gap
    handles = [
        _draw_line(axes, line, [place + step * (index - (len(lines) - 1) / 2) for place in places], is_joined)
        for index, line in enumerate(lines)
    ]
    # Lines share a chance level unless, for example, they differ in their number of options.
    levels: list[dict[int, float]] = []
    for line in lines:
        own = {i: round(point.chance, 3) for i, point in enumerate(line.points) if point and point.chance is not None}
        if not any(own.items() <= level.items() for level in levels):
            levels.append(own)
    for level in levels:
        joined = sorted((places[index], chance) for index, chance in level.items() if is_joined[index])
        axes.plot([place for place, _ in joined], [chance for _, chance in joined], **chance_style())
        for index in (index for index in level if not is_joined[index] or len(joined) == 1):
            axes.plot([places[index] - 0.4 * gap, places[index] + 0.4 * gap], [level[index]] * 2, **chance_style())
    points = [point for line in lines for point in line.points if point]
    if are_fractions(points):
        axes.set_ylim(-0.03, 1.03)
    extra = add_legend(figure, list(zip(handles, (line.name for line in lines), strict=True)), points)
    figure.set_figheight(figure.get_figheight() + max(0, extra - 0.4))
    return figure


def new_figure(title: str, x_label: str, y_label: str) -> "tuple[Figure, Axes]":
    """An empty figure in the style that all our plots share."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH, 4), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(plain(title), loc="left")
    axes.set(xlabel=plain(x_label), ylabel=plain(y_label), axisbelow=True)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    return figure, axes


def marker_style(style: int, is_hollow: bool = False) -> dict[str, Any]:
    """The arguments of `Axes.plot` for a point in this style."""
    colour = COLOURS[style % len(COLOURS)]
    face = "white" if is_hollow else colour
    return {"color": colour, "marker": _MARKERS[style % len(_MARKERS)], "markersize": 5, "markerfacecolor": face}


def chance_style() -> dict[str, Any]:
    """The arguments of `Axes.plot` for a chance level."""
    return {"color": GREY, "linestyle": (0, (3, 2)), "linewidth": 1, "zorder": 1.5}


def are_fractions(points: Iterable[PlotPoint]) -> bool:
    """Whether an axis from 0 to 1 would show all of these points, with their intervals."""
    values = (value for point in points for value in (point.score, point.chance, *(point.ci95 or ())))
    return all(0 <= value <= 1 for value in values if value is not None)


def add_legend(figure: "Figure", entries: "Sequence[tuple[Line2D, str]]", points: Sequence[PlotPoint]) -> float:
    """Put the entries under the figure, then chance and the hollow points. Gives the height that takes, in inches."""
    from matplotlib.lines import Line2D

    entries = list(entries)
    if any(point.chance is not None for point in points):
        entries.append((Line2D([], [], **chance_style()), "Chance"))
    if marks := sorted({mark for point in points if point.marks for mark in point.marks.split(", ")}):
        hollow = Line2D([], [], color=GREY, marker="o", markersize=5, markerfacecolor="white", linestyle="")
        entries.append((hollow, f"Hollow: {', '.join(marks)}"))
    if not entries:
        return 0
    names = distinct_names([name for _, name in entries], 36)
    widest = max(len(part) for name in names for part in name.splitlines() or [""])
    columns = max(1, min(len(names), 4, 96 // (widest + 11)))
    handles = [handle for handle, _ in entries]
    legend = figure.legend(
        handles, names, loc="outside lower center", ncols=columns, frameon=False, fontsize=8, handlelength=3
    )
    return float(legend.get_window_extent().height / figure.dpi)


def in_words(name: str) -> str:
    """The name of a key or a metric as an axis shows it: `exact_match` is "Exact match"."""
    words = name.replace("_", " ")
    return words if "@" in words else words[:1].upper() + words[1:]


def plain(text: str) -> str:
    """The text escaped for Matplotlib, which would typeset anything between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """Any text as a few plain lines of up to `width` characters.

    A longer one loses its middle, since names often differ at the end. A character that the font lacks is written as
    its code, and not as an empty box.
    """
    known = (sign if ord(sign) in _font_characters() else ascii(sign)[1:-1] for sign in printable(text))
    whole, lines = "".join(known).strip(), [""]
    for word in re.findall(rf"[^ _/-]{{0,{width - 1}}}.", whole):  # Names have few spaces, so they also break at _ / -.
        if len((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], f"…{whole[1 - width :]}"]
    return plain("\n".join(map(str.strip, lines)))


def distinct_names(names: Sequence[str], width: int) -> list[str]:
    """The names, wrapped. Those that would then look the same are numbered."""
    shown = [wrapped(name, width) for name in names]
    return [
        f"{name} [{shown[:index].count(name) + 1}]" if shown.count(name) > 1 else name
        for index, name in enumerate(shown)
    ]


@cache
def _font_characters() -> frozenset[int]:
    from matplotlib.font_manager import findfont, get_font

    return frozenset(get_font(findfont("DejaVu Sans")).get_charmap())


def _point(results: Results, task: str, first_task: str) -> PlotPoint:
    summary, prompts = results["summary"][task], results["prompts"]
    marks = with_prompt_mark(marks_of(summary), prompts[task], prompts[first_task])
    return PlotPoint(summary["score"], summary["ci95"], summary["chance"], marks)


def _lay_out(axes: "Axes", labels: Sequence[Any]) -> list[float]:
    """Set up the x-axis, and return the position of each point on it. Named points come after the numbers."""
    numbers = sorted(label for label in labels if not isinstance(label, str))
    is_logarithmic = bool(numbers) and 0 < numbers[0] * _LOGARITHMIC_FROM <= numbers[-1]
    at = {number: math.log(number) if is_logarithmic else number for number in numbers}
    last = max(at.values(), default=0)
    gap = (last - min(at.values())) / (len(at) - 1) if len(at) > 1 else 1
    names = [label for label in labels if isinstance(label, str)]
    at |= {name: last + gap * number for number, name in enumerate(names, start=1)}
    places, texts = [at[label] for label in labels], distinct_names(list(map(str, labels)), 26)
    axes.set_xticks(places, texts)
    if len(texts) * max(map(len, texts)) > _CHARACTERS_ACROSS:
        axes.set_xticks(places, texts, rotation=30, ha="right", rotation_mode="anchor", fontsize=8)
    return places


def _draw_line(axes: "Axes", line: Line, places: Sequence[float], is_joined: Sequence[bool]) -> "Line2D":
    """Draw a line, and give its entry of the legend. A named point, such as a control, stands apart from the line."""
    from matplotlib.lines import Line2D

    style, dashes = marker_style(line.style), _DASHES[(line.dashes + line.style // len(COLOURS)) % len(_DASHES)]
    scored = [
        (place, point.score, point, joins)
        for place, point, joins in zip(places, line.points, is_joined, strict=True)
        if point and point.score is not None
    ]
    joined = sorted((place, score) for place, score, _, joins in scored if joins)
    stroke: dict[str, Any] = {"linestyle": dashes if any(is_joined) else "", "linewidth": 1.3}
    axes.plot([place for place, _ in joined], [score for _, score in joined], color=style["color"], **stroke)
    for place, score, point, _ in scored:
        _draw_interval(axes, place, point.ci95, style["color"])
        axes.plot(place, score, **marker_style(line.style, bool(point.marks)), zorder=3)
    return Line2D([], [], **style, **stroke)


def _draw_interval(axes: "Axes", place: float, bounds: Sequence[float] | None, colour: str) -> None:
    if bounds:
        low, high = bounds
        axes.vlines(place, low, high, color=colour, linewidth=1, alpha=0.65)


def _contrasts(results: Results, group: str) -> "Figure":
    contrasts = results["contrasts"][group]
    figure, axes = new_figure(f"{group}: {results['model_name']}", "", "paired difference, with 95% CI")
    for place, contrast in enumerate(contrasts.values()):
        axes.bar(place, contrast["difference"] or 0, width=0.55, color=COLOURS[0])
        _draw_interval(axes, place, contrast["ci95"], "black")
    axes.axhline(0, color=GREY, linewidth=0.8)
    names = [plain(f"{label}\n{sides['from']}\nto {sides['to']}") for label, sides in contrasts.items()]
    axes.set_xticks(range(len(names)), names, fontsize="small")
    return figure
