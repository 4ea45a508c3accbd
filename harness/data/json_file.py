"""Reading local JSON and JSON Lines files, with every value as it was written.

Arrow is not used, since it would turn "2020-01-05" into a time, 3 into 3.0, and "007" into 7.
"""

import json
import logging
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.config.text_file import line_at, read_data_text
from harness.utils.errors import UsageError

MAX_DEPTH = 64

_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined keep their byte-order marks.
_HINTS = {
    "```": "Remove the Markdown fence.",
    "//": "JSON has no comments.",
    "/*": "JSON has no comments.",
    "#": "JSON has no comments.",
    "'": "Text goes in double quotes.",
    "\u201c": "Text goes in straight quotes.",
    "\\": "Write a backslash as \\\\, or use / in a path.",
}

logger = logging.getLogger(__name__)


class JsonError(Exception):
    """An error at the character `position` of some JSON text. The caller adds the file and the line."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem)
        self.position = position


def read_json_rows(
    path: Path, field: str | None, wanted: Collection[str] = (), encoding: str | None = None
) -> list[dict[str, Any]]:
    """Read the rows of a file that has one object on each line, or one list of objects, which may be under `field`.

    A repeated key in an object is an error if it is among the `wanted` ones, and otherwise a warning.
    """
    return list(json_rows(path, field, wanted, encoding))


def json_rows(
    path: Path, field: str | None, wanted: Collection[str] = (), encoding: str | None = None
) -> Iterator[dict[str, Any]]:
    """The same as `read_json_rows`, but a file with one object on each line is parsed a row at a time."""
    values = _values(path, wanted, encoding)
    firsts = list(islice(values, 2))
    if field is not None:
        if len(firsts) != 1 or not isinstance(firsts[0], dict) or field not in firsts[0]:
            raise UsageError(f"{path}: Expected one object with the key {field!r}. Correct or remove `field`.")
        firsts = [firsts[0][field]]
    rows = firsts[0] if len(firsts) == 1 and isinstance(firsts[0], list) else chain(firsts, values)
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            deque(values, maxlen=0)  # Broken JSON further on is the likelier cause, and its error names the line.
            raise UsageError(f'{path}: Record {number} is not an object such as {{"question": "..."}}.')
        yield row


def read_json(path: Path) -> Any:
    """Read the file's one value, or a list of the values on its lines."""
    values = list(_values(path))
    return values[0] if len(values) == 1 else values


def json_values(
    text: str, may_repeat: Callable[[str], bool] = lambda key: False, parse_constant: Callable[[str], float] = float
) -> Iterator[Any]:
    """Parse the values that follow one another in `text`. Raises `JsonError`."""
    decoder = json.JSONDecoder(object_pairs_hook=partial(_without_repeats, may_repeat), parse_constant=parse_constant)
    end = 0
    too_deep = f"The record is too deeply nested: the limit is {MAX_DEPTH} levels. Flatten it."
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise JsonError(f"Not valid JSON: {error.msg.removesuffix(' at')}. {_hint(error)}", error.pos) from error
        except KeyError as error:
            problem = f"An object that starts here or below has the key {error} twice, with two values. Keep one."
            raise JsonError(problem, start) from error
        except RecursionError as error:
            raise JsonError(too_deep, start) from error
        except ValueError as error:
            raise JsonError("The record has a number with thousands of digits. Quote it.", start) from error
        if _is_too_deep(value):
            raise JsonError(too_deep, start)
        yield value


def _values(path: Path, wanted: Collection[str] = (), encoding: str | None = None) -> Iterator[Any]:
    text, repeated, constants = read_data_text(path, encoding), set[str](), set[str]()

    def may_repeat(key: str) -> bool:
        repeated.add(key)
        return key not in wanted

    def parse_constant(name: str) -> float:
        constants.add(name)
        return float(name)

    try:
        yield from json_values(text, may_repeat, parse_constant)
    except JsonError as error:
        raise UsageError(f"{path}:{line_at(text[: error.position])}: {error}") from error
    if repeated:
        logger.warning("%s: An object has the key %r twice, and the last value counts. Keep one.", path, min(repeated))
    if wanted and constants - {"NaN"}:  # pandas writes NaN for an empty value, so that needs no warning.
        logger.warning("%s: JSON has no Infinity, so it is read as an empty value. Quote it to keep it.", path)


def _without_repeats(may_repeat: Callable[[str], bool], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, value in pairs:
            if mapping[key] != value and not may_repeat(key):
                raise KeyError(key)
    return mapping


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        if not (level := [child for siblings in children for child in siblings if isinstance(child, (dict, list))]):
            return False
    return True


def _hint(error: json.JSONDecodeError) -> str:
    if re.search(r",(\s*[\]}])?\Z", error.doc[max(0, error.pos - 200) : error.pos + 1]):
        return "Remove the comma after the last item."
    found = (hint for sign, hint in _HINTS.items() if error.doc.startswith(sign, error.pos))
    return next(found, "Correct that line.")
