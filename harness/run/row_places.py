"""Which file and line a document came from. The files are read again, so this is for reporting faults."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.sources.dataset import DatasetSource
from harness.sources.local_files import find_data_files, read_plain_rows
from harness.sources.local_text import read_data_text
from harness.spec.located import Located
from harness.spec.templates import evaluate


def row_places(spec: Located) -> list[str]:
    """One for each document, such as `clips.csv:7` or `clips.parquet row 6`. Empty if that can't be known."""
    is_in_files = "dataset_path" in spec.data and spec.get(("dataset_kwargs", "data_files"))
    if is_in_files and "process_docs" not in spec.data:
        with suppress(UsageError):
            return _kept(spec, _of_all_rows(spec))
    return []


def _of_all_rows(spec: Located) -> list[str]:
    key = "test_split" if spec.data.get("test_split") else "validation_split"
    files = find_data_files(spec).get(spec.data[key], [])
    places = []
    for path in files:
        alone = spec.replace(("dataset_kwargs", "data_files"), {spec.data[key]: str(path)}, spec.place())
        rows = read_plain_rows(alone, key)
        if not isinstance(path, Path) or (rows is None and len(files) > 1):
            return []
        name = path.name if sum(Path(each).name == path.name for each in files) == 1 else str(path)
        count = len(DatasetSource(spec) if rows is None else rows)
        lines = _lines(spec, path, rows) if rows else None
        places += [f"{name}:{line}" for line in lines] if lines else [f"{name} row {n + 1}" for n in range(count)]
    return places


def _lines(spec: Located, path: Path, rows: Sequence[dict[str, Any]]) -> list[int] | None:
    """None unless each row has a line to itself."""
    text = read_data_text(path, spec.get(("dataset_kwargs", "encoding")))
    lines = {number: line for number, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip(" \t,;|[]")}
    numbers = list(lines)
    above, own = numbers[: -len(rows)], numbers[-len(rows) :]
    if spec.data["dataset_path"] == "json":
        return own if len(numbers) == len(rows) else None
    return own if above and all(column in lines[above[-1]] for column in rows[0]) else None


def _kept(spec: Located, places: list[str]) -> list[str]:
    if "doc_filter" not in spec.data or not places:
        return places
    source = DatasetSource(spec)
    return [place for index, place in enumerate(places) if evaluate(spec.data["doc_filter"], source.doc(index))]
