"""Tables in Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left_aligned: int) -> str:
    cells = [[cell.replace("|", "\\|").replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        [cell.ljust(widths[i]) if i < left_aligned else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in cells
    ]
    lines.insert(1, ["-" * width if i < left_aligned else "-" * (width - 1) + ":" for i, width in enumerate(widths)])
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)


def describe_delivery(delivery: Mapping[str, Any]) -> str:
    """An entry of the results' `video_delivery`, in words."""
    rates = " to ".join(dict.fromkeys(f"{delivery[key]:g}" for key in ("min_fps", "max_fps") if delivery[key]))
    form = "frames" if delivery["mode"] == "frames" else "files"
    return f"videos sent as {form} at {f'{rates} fps' if rates else 'a rate that the provider chose'}"
