"""Reading local CSV files as people save them. pandas would make 7 of 007, and shift the columns over a stray comma."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.sources.columns import plain_name
from harness.sources.local_text import read_data_text
from harness.spec.text_file import EncodingError

MAX_ROWS_ABOVE_HEADER = 20

_DELIMITERS = ",;\t|"
_EXCELS_HINT = re.compile(r"\A([\r\n]*)sep=(.)(?=[\r\n])")
_HEAD_CHARACTERS = 2**16
_MAX_CELL_CHARACTERS = 2**27

_Line = tuple[int, list[str]]


def read_csv_rows(
    path: Path, delimiter: str | None, encoding: str | None, wanted: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Cells stay text, and empty ones are None. The names of the `wanted` columns tell the header from a title."""
    try:
        text = read_data_text(path, encoding)
    except EncodingError as error:
        raise UsageError(f"{error} Or name its encoding in dataset_kwargs, such as encoding: cp1251.") from error
    if hint := _EXCELS_HINT.match(text):
        delimiter, text = hint[2], hint[1] + text[hint.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    delimiter, above = _find_header(path, text[:_HEAD_CHARACTERS], delimiter or _DELIMITERS, wanted)
    lines = islice(_lines(path, text, delimiter, strict=True), above, None)
    header_line, names = next(lines, (0, []))
    header = [name.strip() for name in names]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UsageError(f"{path}:{header_line}: Two columns are named {min(repeated)!r}. Rename one.")
    rows: list[dict[str, Any]] = []
    for number, cells in lines:
        if any(map(str.strip, cells[len(header) :])):
            raise UsageError(
                f"{path}:{number}: The row has {len(cells)} cells, and the header on line {header_line} has "
                f"{len(header)}. Quote cells that hold a {delimiter!r}, and put the header first."
            )
        is_header_again = len(header) > 1 and [cells[0].removeprefix("\ufeff"), *cells[1:]] == names  # Joined files.
        if not is_header_again:
            rows.append({name: cell or None for name, cell in zip(header, cells, strict=False) if name})
    for name in filter(None, header):
        for row, value in zip(rows, typed_column([row.get(name) for row in rows]), strict=True):
            row[name] = value
    return rows


def typed_column(cells: Sequence[str | None]) -> Sequence[Any]:
    """Numbers if they all print as they were typed, or else the cells themselves."""
    numbers = [_as_number(cell) for cell in cells]
    return cells if any(isinstance(number, str) for number in numbers) else numbers


def _find_header(path: Path, head: str, delimiters: str, wanted: Collection[str]) -> tuple[str, int]:
    """The delimiter, and how many rows lie above the first that names the most wanted columns."""
    names = set(map(plain_name, wanted))
    first_line = re.split("[\r\n]", head.lstrip("\r\n"), maxsplit=1)[0]
    ranked = sorted(delimiters, key=first_line.count, reverse=True)
    named = {
        (delimiter, above): len(names.intersection(map(plain_name, cells)))
        for delimiter in ranked
        for above, (_, cells) in enumerate(islice(_lines(path, head, delimiter, False), MAX_ROWS_ABOVE_HEADER + 1))
    }
    return max(named, key=named.__getitem__, default=(ranked[0], 0))


def _lines(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[_Line]:
    """The rows that aren't blank, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise UsageError(f'{path}:{reader.line_num}: Not valid CSV: {error}. Write a quote in a cell as "".') from error


def _as_number(cell: str | None) -> Any:
    if cell is None:
        return None
    try:
        number = float(cell) if "." in cell else int(cell)
    except ValueError:
        return cell
    return number if str(number) == cell else cell
