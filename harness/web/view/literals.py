"""Values that a run saved as Python prints them. The viewer shows them as JSON, as a task's files write them."""

import ast
import json
from collections.abc import Collection
from contextlib import suppress

_WORDS = {"True": "true", "False": "false", "None": "none"}


def read_collection(text: str) -> object:
    """The list or the mapping that Python prints as exactly this text, or else the text."""
    if text.startswith(("[", "{")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if str(value := ast.literal_eval(text)) == text and isinstance(value, list | dict):
                json.dumps(value)  # It may hold bytes or a set, which have no such form.
                return value
    return text


def without_literals(values: Collection[str]) -> list[str]:
    """A label for each value of a breakdown. One that would read like another value stays as it was saved."""

    def label(text: str) -> str:
        value = read_collection(text)
        return _WORDS.get(text, text) if value is text else json.dumps(value, ensure_ascii=False)

    return [text if (shown := label(text)) in values else shown for text in values]
