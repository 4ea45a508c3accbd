"""Reading an action or a JSON answer from a reply. An action is matched whole, and nothing is evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from harness.api.environment import Verdict
from harness.api.messages import Reply

_MOST_CHARACTERS_PARSED = 100_000

_STATEMENTS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"""["'“]action["'”]\s{0,20}:\s{0,20}(?:["'“]([^"'”\n]{0,200})["'”]|([^\s}][^\n}]{0,200}))""",
        r"^[ \t*#>{`-]{0,20}(?:(?:final|my|next|predicted) ){0,2}(?:action|move|answer)[ *]{0,5}:(.{0,200})$",
        r"\\boxed\{(?:\\text\{)?([^{}\n]{1,200})\}",
    )
]
# A minus sign counts, so that "Play -1" is not "Play 1". The dash in "a2-b3" doesn't.
_WORD = re.compile(r"[^\W\d_]+|(?<!\w)-\d+|\d+")


class Reading(NamedTuple):
    verdict: Verdict
    action: str | None = None
    """The legal action or, if the verdict is `illegal`, what was written instead."""


def read_action(
    reply: Reply, legal: Sequence[str], spellings: Callable[[str], Iterable[str]] = lambda _: ()
) -> Reading:
    """The last action stated as JSON, else as `Action: ...`, else in a box, else alone on the last line."""
    if reply.truncated:
        return Reading("truncated")
    known = {_words(text): action for action in legal for text in spellings(action)}
    known |= {_words(action): action for action in legal}
    text = reply.answer
    for pattern in _STATEMENTS:
        if stated := [words for match in pattern.finditer(text) if _words(words := match[match.lastindex or 0] or "")]:
            action = known.get(_words(stated[-1])) or _only_label(stated[-1], legal)
            return Reading("ok", action) if action else Reading("illegal", stated[-1].strip())
    last_line = next((line for line in reversed(text.splitlines()) if _WORD.search(line)), "")
    action = known.get(_words(last_line)) or _only_label(last_line, legal)
    return Reading("ok", action) if action else Reading("unparsed")


def write_action(action: str) -> str:
    return json.dumps({"action": action})


def read_object(text: str, keys: Collection[str]) -> dict[str, Any] | None:
    """The last JSON object that has any of `keys`, in whatever case, with those keys alone."""
    wanted = {_words(key): key for key in keys}
    for candidate in _braced(text):
        if isinstance(parsed := _parse(candidate), dict) and (
            found := {wanted[_words(key)]: value for key, value in parsed.items() if _words(key) in wanted}
        ):
            return found
    return None


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _only_label(line: str, legal: Sequence[str]) -> str | None:
    """The one action that a line writes exactly as it was listed, unless the line may be ruling it out."""
    named = [action for action in legal if re.search(rf"(?<!\w){re.escape(action)}(?!\w)", line)]
    is_doubtful = re.search(r"\b(not|never|no|avoid|cannot|instead|or|if)\b|n['\u2019]t\b|\?", line, re.IGNORECASE)
    return named[0] if len(named) == 1 and not is_doubtful else None


def _braced(text: str) -> Iterator[str]:
    """Each stretch between matching braces, the last to close first."""
    opened, spans = [], []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            spans.append((opened.pop(), brace.end()))
    left = _MOST_CHARACTERS_PARSED
    for start, end in reversed(spans):
        if end - start <= left:
            left -= end - start
            yield text[start:end]


def _parse(text: str) -> Any:
    """As JSON, or as the Python literal that models often write instead. NaN and infinities are refused."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(parse(text), allow_nan=False))
    return None
