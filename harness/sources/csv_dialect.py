"""Options that let `datasets` read a CSV file as a spreadsheet saved it."""

import codecs
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_DELIMITERS = ",;\t|"
_SNIFFED_BYTES = 2**20


def csv_options(paths: Sequence[Path], given: Mapping[str, Any]) -> dict[str, Any]:
    """What `given` leaves open. The first file stands for all."""
    # By default pandas reads the options "None" and "NA" as missing, and takes a row's surplus cell for an index.
    options: dict[str, Any] = {"keep_default_na": False, "na_values": [""], "index_col": False}
    if paths:
        with paths[0].open("rb") as file:
            start = file.read(_SNIFFED_BYTES)
        options["encoding"] = _encoding(start)
        header = next(filter(str.strip, start.decode(options["encoding"], "ignore").splitlines()), "")
        if "delimiter" not in given:
            options["sep"] = max(_DELIMITERS, key=lambda mark: len(next(csv.reader([header[:9999]], delimiter=mark))))
    return {key: value for key, value in options.items() if key not in given}


def _encoding(start: bytes) -> str:
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8"
