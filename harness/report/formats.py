"""Tables for other programs, in which text from a model or a task stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from harness.report.markdown import markdown_table
from harness.report.text import printable

_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Some spreadsheets take the full-width ones too.
# An underscore within a word means nothing in Markdown, and task names are full of them.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # At the start of a row, these would belong to the \\ before them.
)

Rows = Sequence[Sequence[str]]


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers are written in full. Text that a spreadsheet would run gets an apostrophe before it."""
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a cell either.
    writer = csv.writer(text := io.StringIO(), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    return text.getvalue()


def as_markdown(header: Sequence[str], rows: Rows, left_aligned: int) -> str:
    cells = [[_MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(cell)) for cell in row] for row in rows]
    # Some readers would take a cell's last backslash for an escape of the bar after it.
    cells = [[f"{cell} " if cell.endswith("\\") else cell for cell in row] for row in cells]
    return markdown_table(header, cells, left_aligned) + "\n"


def as_latex(header: Sequence[str], rows: Rows, left_aligned: int) -> str:
    """A `tabular` for the booktabs package. The cells after `left_aligned` hold numbers."""

    def line(row: Sequence[str]) -> str:
        cells = [printable(cell).translate(_LATEX_SIGNS) for cell in row]
        numbers = [re.sub(r"-(?=\d)", "$-$", cell) for cell in cells[left_aligned:]]
        return " & ".join([*cells[:left_aligned], *numbers]) + r" \\"

    columns = "l" * left_aligned + "r" * (len(header) - left_aligned)
    start = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(header)]
    return "\n".join([*start, r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}", ""])


def _inert(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
