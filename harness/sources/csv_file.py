"""Reading local CSV files as people save them. pandas would make 7 of 007, and shift the columns over a stray comma."""

import codecs
import csv
import io
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError

_DELIMITERS = ",;\t|"
_MAX_CELL_CHARACTERS = 2**27


def read_csv_rows(path: Path, delimiter: str | None, encoding: str | None) -> list[dict[str, Any]]:
    """Cells stay text, and empty ones are None. A column becomes numbers if they all print as they were typed."""
    text = _decode(path, encoding).lstrip("\r\n")
    first_line = text.partition("\n")[0]
    if first_line.startswith("sep=") and len(first_line.rstrip("\r")) == len("sep=,"):  # Excel's hint.
        delimiter, text = first_line[4], text[len(first_line) :]
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter or max(_DELIMITERS, key=first_line.count),
        skipinitialspace=True,
        strict=True,
    )
    try:
        lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise UsageError(f'{path}:{reader.line_num}: Not valid CSV: {error}. Write a quote in a cell as "".') from error
    header = [name.strip() for name in lines[0][1]] if lines else []
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise UsageError(f"{path}:{lines[0][0]}: Two columns are named {min(repeated)!r}. Rename one.")
    rows: list[dict[str, Any]] = []
    for number, cells in lines[1:]:
        if any(map(str.strip, cells[len(header) :])):
            raise UsageError(
                f"{path}:{number}: The row has {len(cells)} cells, and the header on line {lines[0][0]} has "
                f"{len(header)}. Quote cells that hold a {reader.dialect.delimiter!r}, and put the header first."
            )
        rows.append({name: cell or None for name, cell in zip(header, cells, strict=False) if name})
    for name in filter(None, header):
        numbers = [_as_number(row.get(name)) for row in rows]
        if not any(isinstance(number, str) for number in numbers):
            for row, value in zip(rows, numbers, strict=True):
                row[name] = value
    return rows


def _decode(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    is_utf16 = content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return content.decode(encoding or ("utf-16" if is_utf16 else "utf-8")).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise UsageError(
            f"{path}: Not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding in dataset_kwargs, "
            "such as encoding: cp1252."
        ) from error


def _as_number(cell: str | None) -> Any:
    if cell is None:
        return None
    try:
        number = float(cell) if "." in cell else int(cell)
    except ValueError:
        return cell
    return number if str(number) == cell else cell
