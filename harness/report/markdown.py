"""Tables in Markdown."""

from collections.abc import Sequence


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left_aligned: int) -> str:
    cells = [[cell.replace("|", "\\|").replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        [cell.ljust(widths[i]) if i < left_aligned else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in cells
    ]
    lines.insert(1, ["-" * width if i < left_aligned else "-" * (width - 1) + ":" for i, width in enumerate(widths)])
    return "\n".join(f"|{'|'.join(line)}|" for line in lines)
