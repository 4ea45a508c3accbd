"""What a run prints to a pipe or a file: its table of scores, its contrasts, and notes on each task.

lm-eval's table has no room for intervals, chance levels or failures, so we print our own.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from harness.api.records import DeliverySummary, Interval, Results, TaskSummary
from harness.api.registry import ANALYSES
from harness.results.comparability import tasks_below, top_level
from harness.results.judges import judge_notes
from harness.results.submission import has_no_targets, submission_gaps
from harness.utils.errors import some_names

_Count = Literal["n", "requests", "unparsed", "illegal", "truncated", "refused", "errors"]

_TEXT_COLUMNS = ("Tasks", "Version", "Filter", "Metric")
COUNT_COLUMNS: Mapping[str, _Count] = {
    "n": "n",
    "Requests": "requests",
    "Unparsed": "unparsed",
    "Illegal": "illegal",
    "Truncated": "truncated",
    "Refused": "refused",
    "Failed": "errors",
}
_CONTRAST_TEXT_COLUMNS = ("Group", "Contrast", "From", "To", "Metric")
_MOST_VALUES_PRINTED = 16


def report(results: Results) -> str:
    """All the tables and notes of a run, as Markdown."""
    tables = [_results_table(results), *([_contrasts_table(results)] if results["contrasts"] else [])]
    # Scripts read the cells, so a metric's note repeats the value right under the tables.
    notes = [*_metric_notes(results), *notes_of(results)]
    return "\n\n".join(filter(None, [*tables, "\n".join(map(printable, notes))]))


def notes_of(results: Results) -> list[str]:
    """What there is to say of each task and group besides its scores. Each line starts with the name."""
    notes = [f"{task}: {note}" for task in results["usage"] for note in _notes(results, task)]
    return notes + [f"{name}: {note}" for name in results["groups"] for note in _cluster_note(results["summary"][name])]


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left_aligned: int) -> str:
    """A Markdown table with even columns. The first `left_aligned` are aligned left, and the rest right."""
    cells = [[cell.replace("|", "\\|").replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        [cell.ljust(widths[i]) if i < left_aligned else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in cells
    ]
    lines.insert(1, ["-" * width if i < left_aligned else "-" * (width - 1) + ":" for i, width in enumerate(widths)])
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def number(value: float | None, sign: str = "") -> str:
    """A number to three decimals, or "-" for None. With `sign="+"`, a positive one has its sign too."""
    return "-" if value is None else f"{value:{sign}z.3f}"


def probability(p_value: float | None) -> str:
    """A p-value to three decimals, "<0.001" if it is smaller, or "-" for None."""
    return "<0.001" if p_value is not None and p_value < 0.001 else number(p_value)


def interval(bounds: Sequence[float] | None, sign: str = "") -> str:
    """An interval such as "0.250 to 0.750", or "-" for None."""
    return " to ".join(number(bound, sign) for bound in bounds) if bounds else "-"


def printable(text: str) -> str:
    """The text with spaces for what can't be printed. A task or a model may write a terminal's control codes."""
    return "".join(character if character.isprintable() else " " for character in text)


def marks_of(summary: TaskSummary) -> str:
    """The warnings that go beside a task's name, such as "incomplete, mostly refused"."""
    return ", ".join(["incomplete"] * summary["incomplete"] + summary.get("marks", []))


def metric_note(results: Results, name: str, metric: str) -> str:
    """The words beside a metric's value, such as "luck removed", or "". For a group, they name the task."""
    tasks = tasks_below(results, name)
    tasks_of: dict[str, list[str]] = {}
    for task in tasks:
        if has_no_targets(results, task):
            tasks_of.setdefault("no targets", []).append(task)
        if macro := results.get("macro_averages", {}).get(task, {}).get(metric):
            kind = "weighted mean" if macro["weights"] else "mean"
            tasks_of.setdefault(f"{kind} over {macro['by'][0]}", []).append(task)
        for analysis, summary in results.get("analyses", {}).get(task, {}).items():
            # A table can be exported where the package of an analysis isn't installed.
            if analysis in ANALYSES.names() and (note := ANALYSES.get(analysis)().metric_note(summary, metric)):
                tasks_of.setdefault(note, []).append(task)
    return ", ".join(note if some == tasks else f"{note} in {' and '.join(some)}" for note, some in tasks_of.items())


def macro_gaps(results: Results, task: str) -> Iterator[str]:
    """Give a sentence for each macro average of the task that isn't over all its values."""
    for metric, record in results.get("macro_averages", {}).get(task, {}).items():
        if missing := record["missing"]:
            problem = f"{metric} is not the full score. Its macro average has no scored document for"
            yield f"{problem} {some_names(missing, 6)}."
        elif record["may_miss_more"]:
            yield f"{metric} may not be the full score. Its macro average covers only the categories in this run."


def score_of(results: Results, name: str, measure: str) -> float | None:
    """The value of a "metric,filter" for a task or a group, or None if it has none."""
    value = results["results"][name].get(measure)
    return None if isinstance(value, str) else value


def describe_delivery(delivery: DeliverySummary) -> str:
    """How a task's videos were sent, in words."""
    rates = " to ".join(dict.fromkeys(f"{fps:g}" for fps in (delivery["min_fps"], delivery["max_fps"]) if fps))
    form = "frames" if delivery["mode"] == "frames" else "files"
    return f"videos sent as {form} at {f'{rates} fps' if rates else 'a rate that the provider chose'}"


def _results_table(results: Results) -> str:
    has_refusals = any(summary.get("refused") for summary in results["summary"].values())
    counts = {header: key for header, key in COUNT_COLUMNS.items() if has_refusals or key != "refused"}
    rows = [row for name in top_level(results) for row in _rows(results, name, counts.values(), depth=0)]
    header = (*_TEXT_COLUMNS, "Value", "95% CI", "Chance", *["Naive"] * _has_naive(results), "p", *counts)
    return markdown_table(header, rows, len(_TEXT_COLUMNS))


def _has_naive(results: Results) -> bool:
    return any("naive" in summary for summary in results["summary"].values())


def _rows(results: Results, name: str, counts: Collection[_Count], depth: int) -> Iterator[list[str]]:
    """A row for each measure of a task or a group, and then the rows of its members."""
    summary = results["summary"][name]
    marks = marks_of(summary)
    indent = " " * depth + "- " if depth else ""
    label = f"{indent}{results['results'][name]['alias']}" + (f" ({marks})" if marks else "")
    before = [label, str(results["versions"][name])]
    after = [
        number(summary["chance"]),
        *[number(summary.get("naive"))] * _has_naive(results),
        probability(summary["p_value"]),
        *(str(summary[key]) for key in counts),
    ]
    intervals: Mapping[str, Interval] = results["intervals"][name] or {",": None}  # A group may have no score.
    for measure, bounds in intervals.items():
        metric, _, pipeline = measure.partition(",")
        yield [*before, pipeline, metric, number(score_of(results, name, measure)), interval(bounds), *after]
        before, after = [""] * len(before), [""] * len(after)
    for member in results["group_subtasks"].get(name, []):
        yield from _rows(results, member, counts, depth + 1)


def _contrasts_table(results: Results) -> str:
    rows = [
        [
            *(group, label, contrast["from"], str(contrast["to"]), contrast["metric"]),
            *(number(contrast["difference"], "+"), interval(contrast["ci95"], "+"), str(contrast["pairs"])),
        ]
        for group, contrasts in results["contrasts"].items()
        for label, contrast in contrasts.items()
    ]
    return markdown_table((*_CONTRAST_TEXT_COLUMNS, "To - From", "95% CI", "Pairs"), rows, len(_CONTRAST_TEXT_COLUMNS))


def _metric_notes(results: Results) -> Iterator[str]:
    for name, measures in results["intervals"].items():
        for measure in measures:
            if note := metric_note(results, name, metric := measure.partition(",")[0]):
                yield f"{name}: {metric} {number(score_of(results, name, measure))} ({note})"


def _notes(results: Results, task: str) -> Iterator[str]:
    if facts := list(_facts(results, task)):
        yield "; ".join(facts)
    yield from judge_notes(results, task)
    if missing := results.get("missing_subtitles", {}).get(task):
        yield f"no subtitles for {missing:,} of the questions"
    if answers := results["answers"].get(task):
        given = ", ".join(f"{_option(letter, count['text'])}: {count['given']}" for letter, count in answers.items())
        right = ", ".join(str(count["right"]) for count in answers.values())
        yield f"predicted: {given}; correct answers: {right}"
    yield from macro_gaps(results, task)
    if (submission := results.get("submissions", {}).get(task)) and submission["file"]:
        yield f"submission file {submission['file']}"
    yield from submission_gaps(results, task)
    for name, parts in results["breakdowns"].get(task, {}).items():
        scores = ", ".join(f"{value} {number(part['score'])} (n={part['n']})" for value, part in parts.items())
        yield f"by {name}: {scores if len(parts) <= _MOST_VALUES_PRINTED else 'see the results file'}"
    for name, summary in results["analyses"].get(task, {}).items():
        yield from ANALYSES.get(name)().notes(summary)


def _facts(results: Results, task: str) -> Iterator[str]:
    usage = results["usage"][task]
    if not has_no_targets(results, task):
        yield from _cluster_note(results["summary"][task])
    if results["prompts"][task] != "default":
        yield f"prompt {results['prompts'][task]}"
    yield from map(describe_delivery, results["video_delivery"][task])
    if usage["input_tokens"] is not None:
        yield f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    if usage["cost"] is not None:
        yield f"${usage['cost']:.4f}"


def _cluster_note(summary: TaskSummary) -> Iterator[str]:
    if summary["distinct"] < summary["n"]:
        yield (
            f"the {summary['n']} documents form {summary['distinct']} cluster{'s' * (summary['distinct'] != 1)}, and "
            "intervals and tests count each cluster once"
        )


def _option(letter: str, text: str | None) -> str:
    return f"({letter}) {text}" if text else f"({letter})"
