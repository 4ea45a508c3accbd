"""Reading CSV files through `datasets` as people save them, with every cell as it was typed."""

import codecs
import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

_DELIMITERS = ",;\t|"
_SNIFFED_BYTES = 2**16
_MAX_COLUMNS = 1000


def csv_options(paths: Sequence[Path], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that `given` leaves open. The first file stands for all."""
    options: dict[str, Any] = {
        "skipinitialspace": True,
        # pandas would read 007 as 7, true as True and None as missing.
        "converters": dict.fromkeys(range(_MAX_COLUMNS), str),
    }
    if paths:
        with paths[0].open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
        options["encoding"] = "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8"
        header = next(filter(str.strip, start.decode(options["encoding"], "ignore").splitlines()), "")
        if "delimiter" not in given:
            options["sep"] = max(_DELIMITERS, key=lambda mark: len(next(csv.reader([header], delimiter=mark))))
    return {key: value for key, value in options.items() if key not in given}


def tidy_rows(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Drop empty rows, and make numbers of the columns whose cells all print the same as numbers."""
    tidy = [{name.strip(): None if cell == "" else cell for name, cell in row.items()} for row in rows]
    tidy = [row for row in tidy if any(cell is not None for cell in row.values())]
    for name in tidy[0] if tidy else ():
        numbers = [_as_number(row[name]) for row in tidy]
        if not any(isinstance(number, str) for number in numbers):
            for row, number in zip(tidy, numbers, strict=True):
                row[name] = number
    return tidy


def _as_number(cell: Any) -> Any:
    if isinstance(cell, str) and cell[-1].isdigit():
        try:
            number = float(cell) if "." in cell else int(cell)
        except ValueError:
            return cell
        return number if str(number) == cell else cell
    return cell
