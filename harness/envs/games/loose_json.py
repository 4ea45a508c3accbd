"""The JSON objects in a reply, as loosely as models write them. Nothing is evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_MOST_CHARACTERS_PARSED = 100_000
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|(?://|#)[^\n]*|/\*[^*]{{0,200}}\*/")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")


def objects_in(text: str) -> Iterator[tuple[range, dict[str, Any]]]:
    """Each with its place. The last to close comes first, so an object comes before those inside it."""
    opened, spans = [], []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            spans.append(range(opened.pop(), brace.end()))
    left = _MOST_CHARACTERS_PARSED
    for span in reversed(spans):
        if len(span) <= left:
            left -= len(span)
            if isinstance(parsed := _parse(text[span.start : span.stop]), dict):
                yield span, parsed


def _parse(text: str) -> Any:
    """As JSON, which may have comments and last commas, or as a Python literal. NaN and infinities are refused."""
    tidy = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
    for parse, source in ((json.loads, tidy), (ast.literal_eval, text)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(parse(source), allow_nan=False))
    return None
