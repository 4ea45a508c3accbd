"""The wide table, with a row for each model and a column for each task, as CSV, Markdown or LaTeX."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from string import ascii_lowercase
from typing import Literal, NamedTuple

from harness.results.export import SUFFIXES, as_csv, latex_text, markdown_text, table
from harness.results.grid import Cell, Column, Row, ScoreGrid, grid_of, has_scores
from harness.results.layouts import Layout, LayoutColumn, load_layout
from harness.results.runs import Runs, open_runs
from harness.results.tables import markdown_table
from harness.utils.errors import UsageError, unknown_name

_BOLD_RULE = (
    "Bold: the best model, and those not significantly worse "
    "(paired on shared documents, two-sided at 5%, Bonferroni-corrected within each column)."
)
_CSV_FIELDS = ("ci95_low", "ci95_high", "replicates", "n", "best", "not_worse", "notes")
_LETTERS = [*ascii_lowercase, *map("".join, product(ascii_lowercase, repeat=2))]
# What pdfLaTeX can set without a font package: ASCII, these letters, and ASCII letters with one of these accents.
_PDFLATEX_LETTERS = re.compile("[ -~ßøØłŁæÆœŒ]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_END_OF_PDFLATEX_LETTERS = 0x180

logger = logging.getLogger(__name__)


class _Header(NamedTuple):
    label: str
    heading: str
    column: Column | None
    """None for a layout's column that no run has."""


class _Text(NamedTuple):
    """A cell or a header as people read it, before it is escaped."""

    text: str
    interval: str = ""
    footnotes: str = ""
    is_bold: bool = False


@dataclass(frozen=True)
class _Table:
    headings: Sequence[str]
    header: Sequence[_Text]
    rows: Sequence[tuple[Row, Sequence[_Text]]]
    footnotes: Sequence[tuple[str, str]]
    legend: str


def make_table(
    result_dict: Runs,
    column: Literal["results", "groups"] = "results",
    *,
    tasks: str | Sequence[str] | None = None,
    layout: str | None = None,
    format: str = "markdown",
) -> str:
    """A table of scores, as `harness export` writes it. `format` is "markdown", "latex" or "csv".

    `result_dict` is what `simple_evaluate` returned, a results file, a folder of runs, or a list of these. `layout` is
    "long", "wide", a shipped layout or a YAML file. By default one run is listed in full, as in lm-eval, and several
    are compared in a wide table. `tasks` chooses and orders its columns, and `column="groups"` chooses the groups.
    """
    if format not in SUFFIXES:
        raise UsageError(unknown_name("format", format, SUFFIXES))
    if column not in ("results", "groups"):
        raise UsageError(f'column is "results" or "groups", not {column!r}. To choose tasks, give tasks=.')
    entries = [tasks] if isinstance(tasks, str) else tasks or ()
    names = [name for entry in entries for name in map(str.strip, entry.split(",")) if name]
    runs = open_runs(result_dict)
    if column == "groups" and not names and not (names := [name for run in runs for name in run.results["groups"]]):
        raise UsageError("No run has a group with a score.")
    if layout == "long" and names:
        raise UsageError("The long layout lists every task. Leave out --tasks, or add --layout wide.")
    if layout == "long" or (layout is None and len(runs) == 1 and not names):
        return table(format, runs)
    chosen = load_layout(str(layout or "wide"))
    if names:
        chosen = chosen.choosing(names)
    elif chosen.columns and not (names := [entry.task for entry in chosen.columns if has_scores(runs, entry.task)]):
        wanted = ", ".join(entry.task for entry in chosen.columns)
        raise UsageError(f"No run has a task of the layout {layout}. It shows {wanted}.")
    return wide_table(format, grid_of(runs, names), chosen)


def wide_table(form: str, grid: ScoreGrid, layout: Layout) -> str:
    """The grid in one of the formats of `SUFFIXES`."""
    grid, headers = replace(grid, rows=_sorted_rows(grid, layout)), list(_headers(grid, layout))
    if form == "csv":
        for note in filter(None, [*grid.notes, layout.note]):
            logger.warning("%s", note)
        return _as_csv(grid)
    readable = _readable(grid, headers, layout)
    return _as_latex(readable) if form == "latex" else _as_markdown(readable)


def _headers(grid: ScoreGrid, layout: Layout) -> Iterator[_Header]:
    for entry in layout.columns or map(LayoutColumn, dict.fromkeys(column.chosen_as for column in grid.columns)):
        columns = [column for column in grid.columns if column.chosen_as == entry.task]
        is_one_task = len({column.task for column in columns}) == 1
        for column in columns:
            name = entry.task if entry.task.partition(":")[0] == column.task else column.task
            yield _Header(entry.label if entry.label and is_one_task else name, entry.heading, column)
        if not any(column.task == entry.task or column in columns for column in grid.columns):
            yield _Header(entry.label or entry.task, entry.heading, None)


def _sorted_rows(grid: ScoreGrid, layout: Layout) -> tuple[Row, ...]:
    if not (column := next((column for column in grid.columns if column.chosen_as == layout.sort_by), None)):
        return grid.rows

    def loss(row: Row) -> tuple[bool, float]:
        if not (cell := grid.cell(row, column)) or cell.mean is None or cell.incomplete:
            return row.is_baseline, math.inf
        return row.is_baseline, -cell.mean if column.higher_is_better else cell.mean

    return tuple(sorted(grid.rows, key=loss))


def _as_csv(grid: ScoreGrid) -> str:
    def fields(row: Row, column: Column) -> list[object]:
        if not (cell := grid.cell(row, column)):
            return [None] * (1 + len(_CSV_FIELDS))
        notes = "; ".join(filter(None, [column.conditions, column.note, *_marks(cell)]))
        counts = len(cell.replicates), cell.n, int(cell.is_best), int(cell.not_worse)
        return [cell.mean, *(cell.ci95 or (None, None)), *counts, notes]

    header = [column.label + suffix for column in grid.columns for suffix in ("", *(f"_{key}" for key in _CSV_FIELDS))]
    rows = (
        [row.label, int(row.is_baseline), *(value for column in grid.columns for value in fields(row, column))]
        for row in grid.rows
    )
    return as_csv(["model", "baseline", *header], rows)


def _marks(cell: Cell) -> list[str]:
    return ["incomplete"] * cell.incomplete + list(cell.marks)


def _readable(grid: ScoreGrid, headers: Sequence[_Header], layout: Layout) -> _Table:
    counts = Counter(len(cell.replicates) for cell in grid.cells.values() if cell.replicates)
    usual = max(counts, key=lambda count: (counts[count], count), default=1)
    letters: dict[str, str] = {}

    def footnotes(*texts: str) -> str:
        return ",".join(letters.setdefault(text, _LETTERS[len(letters)]) for text in texts if text)

    def number(value: float) -> str:
        return f"{value * (100 if layout.percent else 1):z.{layout.decimals}f}"

    def header_text(label: str, column: Column | None) -> _Text:
        if column is None:
            return _Text(label)
        direction = "" if column.higher_is_better else "lower is better"
        # Of the columns of one task, that which has the default of every setting has nothing to state.
        is_split = sum(other.task == column.task and other.metric == column.metric for other in grid.columns) > 1
        stated = column.conditions or ("without the settings of the other columns" if is_split else "")
        return _Text(label, footnotes=footnotes(stated, direction, column.note))

    def cell_text(row: Row, column: Column | None) -> _Text:
        if column is None or (cell := grid.cell(row, column)) is None:
            return _Text("-")
        if cell.mean is None:
            return _Text("-", footnotes=footnotes(*_marks(cell)))
        count = len(cell.replicates)
        marks = footnotes(*_marks(cell), "" if count == usual else f"{count} replicate{'s' * (count > 1)}")
        interval = f"({', '.join(map(number, cell.ci95))})" if cell.ci95 and layout.intervals else ""
        return _Text(number(cell.mean), interval, marks, cell.not_worse)

    header = [header_text(label, column) for label, _, column in headers]
    rows = [(row, [cell_text(row, column) for *_, column in headers]) for row in grid.rows]
    legend = " ".join(filter(None, _legend(grid, headers, layout, usual)))
    notes = [(letter, text) for text, letter in letters.items()]
    return _Table([heading for _, heading, _ in headers], header, rows, notes, legend)


def _legend(grid: ScoreGrid, headers: Sequence[_Header], layout: Layout, replicates: int) -> Iterator[str]:
    by_metric: dict[str, dict[str, None]] = {}
    for label, _, column in headers:
        if column:
            by_metric.setdefault(column.metric, {})[label] = None
    metrics = [f"{metric} ({', '.join(labels)})" for metric, labels in by_metric.items()]
    yield f"Scores{' in percent' * layout.percent}: {'; '.join(metrics if len(metrics) > 1 else by_metric)}."
    yield f"Each score is the mean of {replicates} replicates." if replicates > 1 else ""
    yield "In brackets: the 95% confidence interval." if layout.intervals else ""
    if any(cell.is_best for cell in grid.cells.values()):
        yield _BOLD_RULE
        yield "Baselines are never bold." if any(row.is_baseline for row in grid.rows) else ""
    yield from (*grid.notes, layout.note)


def _as_markdown(readable: _Table) -> str:
    def written(cell: _Text) -> str:
        text = f"**{cell.text}**" if cell.is_bold else markdown_text(cell.text)
        return " ".join(filter(None, [text, cell.interval, cell.footnotes and f"[{cell.footnotes}]"]))

    header = [
        written(cell._replace(text=f"{heading}: {cell.text}" if heading else cell.text))
        for heading, cell in zip(readable.headings, readable.header, strict=True)
    ]
    rows = [[markdown_text(row.label), *map(written, cells)] for row, cells in readable.rows]
    footnotes = "\n".join(f"- ({letter}) {markdown_text(text)}" for letter, text in readable.footnotes)
    parts = [markdown_table(["Model", *header], rows, left_aligned=1), markdown_text(readable.legend), footnotes]
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_latex(readable: _Table) -> str:
    """A `tabular` that shrinks if it is wider than the line, and its notes. Each interval stands under its mean."""

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def number(text: str) -> str:
        return "--" if text == "-" else text.replace("-", "$-$")

    def marks(cell: _Text) -> str:
        return rf"\textsuperscript{{{cell.footnotes}}}" if cell.footnotes else ""

    def score(cell: _Text) -> str:
        return (rf"\textbf{{{number(cell.text)}}}" if cell.is_bold else number(cell.text)) + marks(cell)

    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"\setlength{\tabcolsep}{3pt}%",
        rf"\begin{{tabular}}{{l{'c' * len(readable.header)}}}",
        r"\toprule",
        *_latex_headings(readable.headings),
        line("Model", *(_latex(cell.text) + marks(cell) for cell in readable.header)),
    ]
    for _, rows in groupby(readable.rows, key=lambda row: row[0].is_baseline):
        lines.append(r"\midrule")
        for row, cells in rows:
            lines.append(line(_latex(row.label), *map(score, cells)))
            if any(cell.interval for cell in cells):
                lines[-1] += "[-0.5ex]"
                intervals = (cell.interval and rf"{{\scriptsize {number(cell.interval)}}}" for cell in cells)
                lines.append(line("", *intervals))
    footnotes = (rf"\textsuperscript{{{letter}}}{_latex(text)}." for letter, text in readable.footnotes)
    notes = [r"{\par\smallskip\footnotesize\raggedright", _latex(readable.legend), *footnotes, r"\par}"]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", *notes, ""])


def _latex_headings(headings: Sequence[str]) -> list[str]:
    cells, rules, start = [""], [], 2
    for heading, same in groupby(headings):
        width = len(list(same))
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex(heading)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + width - 1}}}"] if heading else []
        start += width
    return [" & ".join(cells) + r" \\", " ".join(rules)] if rules else []


def _latex(text: str) -> str:
    """Text that compiles anywhere. pdfLaTeX shows the code of a letter that it lacks, and XeLaTeX the letter."""

    def letter(sign: str) -> str:
        if ord(sign) < _END_OF_PDFLATEX_LETTERS and _PDFLATEX_LETTERS.fullmatch(unicodedata.normalize("NFD", sign)):
            return sign
        return rf"{{\ifdefined\Umathcode {sign}\else(U+{ord(sign):04X})\fi}}"

    # Pairs such as -- and !` would be joined into other signs.
    unjoined = re.sub(r"(?<=-)(?=-)|(?<=[!?`])(?=`)|(?<=')(?=')", "{}", latex_text(unicodedata.normalize("NFC", text)))
    return "".join(map(letter, unjoined))
