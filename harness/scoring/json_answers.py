"""Answers in JSON: a filter that finds one in a reply, and a metric that compares values and not their spelling."""

import json
import re
from typing import Any

from harness.scoring.answers import READ_CHARACTERS, RETRACTION, find_brackets, find_spans
from harness.scoring.filters import AnswerFilter
from harness.utils.errors import UsageError

_MAX_DEPTH = 64
_REMARK = re.compile(r"\[(?!(?:true|false|null)\])(?:[^\W\d]|\^)[^\[\]{}\",]*\]")  # [sic], [^1]
_NUMBERS = re.compile(r"\[[\d.]+(?: ?[,\u2013-] ?[\d.]+)*\]")  # An answer, or a citation or a range: [2], [0, 1000]
_INTRODUCED = re.compile(
    r"(?i)(?:(?<!source)(?<!sources)(?<!reference)(?<!references):|=|\b(?:is|are|be|json))[\s*`$]*\Z"
)
_CITED = re.compile(r"(?i)(?:\b(?:see|in|sources?)\W*|^[ .(]*)\Z")  # "as in [1, 2]", or right after the answer


def read_json(reply: str) -> Any:
    """Read the last outermost object or list, in the final answer's box or tag if it has one. A part is no answer."""
    text = reply[-READ_CHARACTERS:]
    enclosed = [span.text for span in find_spans(text) if span.is_enclosed and re.match(r"\s*(?:[\[{]|```)", span.text)]
    text = enclosed[-1] if enclosed and not text.lstrip().startswith(("{", "[")) else text
    brackets, last, end = list(find_brackets(text)), "", 0
    for place in (place for place, depth in brackets if depth == 0):
        found, before, end = text[place.start : place.stop], text[end : place.start], place.stop
        lead, could_be_answer = before[-40:], "," in found or _NUMBERS.fullmatch(last)
        starts_line = re.search(r"\n[ *`$]*\Z", lead if last else "\n" + lead)
        is_alone = starts_line and (not last or "," in found) and not re.match(r" +\w", text[end : end + 9])
        if not _NUMBERS.fullmatch(found) or is_alone or _INTRODUCED.search(lead):
            last = last if _REMARK.fullmatch(found) else found
        elif not last:
            last = found if "," in found else ""
        elif RETRACTION.search(before) or (could_be_answer and not _CITED.search(lead)):
            last = "ambiguous"  # No JSON, so it gives None.
    try:
        return json.loads(last) if all(depth < _MAX_DEPTH for _, depth in brackets) else None
    except (ValueError, RecursionError):
        return None


class JsonFilter(AnswerFilter):
    """The filter `json`, which reads a JSON object or list and writes it with sorted keys.

    It takes the value in the last box or `<answer>` tag, or else the reply's last outermost value. That value must be
    valid JSON. A citation such as `[2]` or a range such as "in [0, 1000]" is skipped, unless it stands alone or is
    introduced ("the list is [2]").

    With `field`, such as "box.label", it gives only that entry, and a text without its quotes. In that entry and in the
    target, `True` equals `true` and `2.0` equals `2`.
    """

    def __init__(self, field: str = "") -> None:
        self._keys = str(field).split(".") if field != "" else []

    def read(self, reply: str) -> str | None:
        value = read_json(reply)
        for key in self._keys:
            entries = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
            value = entries.get(key) if isinstance(entries, dict) else None
        if value is None:
            return None
        return self.respell(value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False))

    def respell(self, text: str) -> str:
        """Write a target as this filter would: Python's True is JSON's true, and 2.0 is 2."""
        return text.lower() if text in ("True", "False") else re.sub(r"\A(-?\d+)\.0\Z", r"\1", text)

    def enclose(self, text: str) -> str:
        """Make a reply that has `text` at the field."""
        value: Any = text
        for key in reversed(self._keys):
            value = {key: value}
        return json.dumps(value, ensure_ascii=False) if self._keys else text


def json_match(answer: str, target: str, *, ignore_case: bool = False) -> float:
    """Give 1 if the JSON values are equal. The order of keys is ignored, and 2.0 equals 2.

    "2" is not 2, and true is not 1. A target that is a list is one answer for this metric, but a list of accepted
    answers for other metrics. Few-shot examples and the oracle read it as the task's first metric does.
    """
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
