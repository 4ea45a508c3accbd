"""The printed table, in Markdown. lm-eval's has no room for intervals, chance or failures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_LEFT = ("Tasks", "Version", "Filter", "Metric")
_COUNTS = {"n": "n", "Requests": "requests", "Unparsed": "unparsed", "Illegal": "illegal", "Truncated": "truncated"}
_HEADER = (*_LEFT, "Value", "95% CI", "Chance", *_COUNTS, "Failed")


def results_table(results: Mapping[str, Any]) -> str:
    members = {name for names in results["group_subtasks"].values() for name in names}
    rows = [row for name in results["summary"] if name not in members for row in _rows(results, name, depth=0)]
    return markdown_table(_HEADER, rows, left_aligned=len(_LEFT))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left_aligned: int) -> str:
    cells = [[cell.replace("|", "\\|").replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        [cell.ljust(widths[i]) if i < left_aligned else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in cells
    ]
    lines.insert(1, ["-" * width if i < left_aligned else "-" * (width - 1) + ":" for i, width in enumerate(widths)])
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def _rows(results: Mapping[str, Any], name: str, depth: int) -> Iterator[list[str]]:
    scores, summary = results["results"][name], results["summary"][name]
    label = (" " * depth + "- " if depth else "") + scores["alias"] + (" (incomplete)" if summary["incomplete"] else "")
    before = [label, str(results["versions"][name])]
    after = [_number(summary["chance"]), *(str(summary[key]) for key in (*_COUNTS.values(), "errors"))]
    for measure, interval in results["intervals"][name].items() or [(",", None)]:
        metric, _, pipeline = measure.partition(",")
        ci95 = f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else "-"
        yield [*before, pipeline, metric, _number(scores.get(measure)), ci95, *after]
        before, after = [""] * len(before), [""] * len(after)
    for member in results["group_subtasks"].get(name, []):
        yield from _rows(results, member, depth + 1)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def describe_delivery(delivery: Mapping[str, Any]) -> str:
    """An entry of the results' `video_delivery`, in words."""
    rates = " to ".join(dict.fromkeys(f"{delivery[key]:g}" for key in ("min_fps", "max_fps") if delivery[key]))
    form = "frames" if delivery["mode"] == "frames" else "files"
    return f"videos sent as {form} at {f'{rates} fps' if rates else 'a rate that the provider chose'}"
