"""Reading local JSON and JSON Lines files. Arrow would make a time of "2020-01-05", 3.0 of 3, and 7 of "007"."""

import json
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.sources.missing_files import LFS_CURE, is_lfs_pointer


def read_json_rows(path: Path, field: str | None) -> list[dict[str, Any]]:
    """One object on each line, or one list of objects, which may stand under `field`."""
    values = _values(path)
    if field is not None:
        if len(values) != 1 or not isinstance(values[0], dict) or field not in values[0]:
            raise UsageError(f"{path}: Expected one object with the key {field!r}. Correct or remove `field`.")
        values = [values[0][field]]
    rows = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            raise UsageError(f'{path}: Record {number} is not an object such as {{"question": "..."}}.')
    return rows


def read_json(path: Path) -> Any:
    """The file's one value, or a list of the values on its lines."""
    values = _values(path)
    return values[0] if len(values) == 1 else values


def _values(path: Path) -> list[Any]:
    if is_lfs_pointer(content := path.read_bytes()):
        raise UsageError(f"{path}: This is a Git LFS pointer, not the data. {LFS_CURE}")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise UsageError(f"{path}: Not UTF-8 text. Save the file as UTF-8.") from error
    decoder, position = json.JSONDecoder(), 0
    values: list[Any] = []
    while True:
        while text[position : position + 1].isspace():
            position += 1
        if position == len(text):
            return values
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise UsageError(f"{path}:{error.lineno}: Not valid JSON: {error.msg}. Correct that line.") from error
        except (RecursionError, ValueError) as error:
            raise UsageError(f"{path}: Record {len(values) + 1} is too large or too deeply nested.") from error
        values.append(value)
