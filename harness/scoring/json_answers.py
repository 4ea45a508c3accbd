"""Answers in JSON: a filter that finds one in a reply, and a metric that compares values and not their spelling."""

import json
import re
from collections.abc import Iterable
from typing import Any

from harness.api.errors import UsageError
from harness.scoring.choice import READ_CHARACTERS
from harness.scoring.filters import INVALID

_OPENING = re.compile(r"[\[{]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*"|[\[\]{}]')
_MAX_DEPTH = 64


def read_json(reply: str) -> Any:
    """The last object or list that isn't inside another. None if that isn't valid: a part of it is no answer."""
    text, position, last = reply[-READ_CHARACTERS:], 0, ""
    while opening := _OPENING.search(text, position):
        depth, position = 0, len(text)
        for token in _STRING_OR_BRACKET.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth > _MAX_DEPTH:
                return None
            if depth == 0:
                position = token.end()
                break
        last = text[opening.start() : position]
    try:
        return json.loads(last)
    except ValueError:
        return None


class JsonFilter:
    """Writes the value with sorted keys. With `field`, such as "box.label", it gives that entry, and text bare."""

    fallback = INVALID

    def __init__(self, field: str = "") -> None:
        self._keys = str(field).split(".") if field != "" else []

    def apply(self, resps: Iterable[Iterable[Any]], docs: object) -> list[list[str]]:
        return [[self._read(str(text)) for text in texts] for texts in resps]

    def _read(self, text: str) -> str:
        value = read_json(text)
        for key in self._keys:
            entries = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
            value = entries.get(key) if isinstance(entries, dict) else None
        if value is None:
            return self.fallback
        return self.respell(value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False))

    def respell(self, text: str) -> str:
        """Python's True is JSON's true, and 2.0 is 2."""
        return text.lower() if text in ("True", "False") else re.sub(r"\A(-?\d+)\.0\Z", r"\1", text)

    def enclose(self, text: str) -> str:
        """A reply that has `text` at the field."""
        value: Any = text
        for key in reversed(self._keys):
            value = {key: value}
        return json.dumps(value, ensure_ascii=False) if self._keys else text


def json_match(answer: str, target: str, *, ignore_case: bool = False) -> float:
    """Whether the values are equal. The order of keys doesn't count, and 2.0 is 2, but "2" and true are not."""
    if (wanted := read_json(target)) is None:
        raise UsageError(f"json_match: The target {target!r} is not a JSON object or list. Correct it.")
    return float(_comparable(read_json(answer), ignore_case) == _comparable(wanted, ignore_case))


def _comparable(value: Any, ignore_case: bool) -> Any:
    if isinstance(value, dict):
        return {_comparable(key, ignore_case): _comparable(item, ignore_case) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item, ignore_case) for item in value]
    if isinstance(value, bool):  # Python takes True for 1.
        return (value,)
    return value.casefold() if ignore_case and isinstance(value, str) else value
