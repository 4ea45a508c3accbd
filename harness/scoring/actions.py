"""Reading an action or a JSON answer from a reply. Only a whole action counts, and only if the reply chooses it."""

import ast
import html
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from harness.api.environment import Verdict
from harness.api.messages import Reply
from harness.scoring.answers import WITHDRAWN, Span, answer_text, find_brackets, find_spans

_pattern = partial(re.compile, flags=re.IGNORECASE | re.MULTILINE)

_MOST_CHARACTERS_PARSED = 100_000
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|(?://|#)[^\n]*|/\*[^*]{{0,200}}\*/")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")

_LABELS = r"""(?P<key>["']action["']\s{0,20}:) | \b(?:action|move|prediction)\ {0,5}:"""
_VALUE = re.compile(r"""\s*+(?:["']([^"'\n]{0,200})["']|([^\n}]{0,200}))""")
_HEADING = _pattern(r"^[ \t#>{-]*(?:my )?(?:(?P<final>final \w+)|(?:next |predicted ){0,2}(?:action|move|answer)) *:\Z")
_CHOOSING = _pattern(  # Before an action: "I choose", "the best move is"
    r"(\b((choose|pick|play|select|take|predict|go|move|action|answer)s?|(choose|is|going|best|likely) to"
    r"|with|is|be|will|should|likely|probably|I|I'll)|:)\W{0,9}\Z"
)
_EXPLAINING = _pattern(r"""[\s*`"']*+(\Z|[^\w\s]|(because|since|as|to|is (the )?best)\b)""")  # "<UP> is the best"
_HEDGE = _pattern(r"\b(not|never|no|avoid|cannot|instead|or|if|worst|last|previous)\b|n't\b|\?")
_REASON = _pattern(r"\b(?:because|since)\b")
_SECOND_THOUGHT = _pattern(r"\b(so|but|therefore|however)\b")
# A minus sign counts, so that "Play -1" is not "Play 1". The dash in "a2-b3" doesn't.
_WORD = re.compile(r"[^\W\d_]+|(?<!\w)-\d+|\d+")


Spellings = Callable[[str], Iterable[str]]
"""A function that gives the other ways to write an action."""


class ParsedAction(NamedTuple):
    """The action that was read from a reply, with the verdict on it."""

    verdict: Verdict
    action: str | None = None
    """The legal action or, if the verdict is `illegal`, what was written instead."""


def read_action(reply: Reply, legal: Sequence[str], spellings: Spellings = lambda _: ()) -> ParsedAction:
    """Read which of the `legal` actions a reply chooses, as `(verdict, action)`.

    That is the last one given as JSON or as a final answer. Failing that, it is the one chosen on the last line, or
    else the only one that the reply states.
    """
    if reply.truncated:
        return ParsedAction("truncated")
    known = {_words(text): action for action in legal for text in spellings(action)}
    known |= {_words(action): action for action in legal}
    known.pop((), None)  # An action such as "<" has no words, and neither has an empty reply.

    def read(said: str) -> ParsedAction:
        action = known.get(_words(html.unescape(said))) or _chosen_label(said, legal)
        return ParsedAction("ok", action) if action else ParsedAction("illegal", said.strip())

    text = answer_text(reply.answer, _MOST_CHARACTERS_PARSED)
    spans = [span for span in find_spans(text, _LABELS) if _words(_said(span))]
    stated = [span for span in spans if span.marker["key"]][-1:]
    concluded = [span for span in spans if span.is_enclosed or _heading(span) == "final"][-1:]
    # "Final answer: see above" doesn't undo what is above.
    if firm := stated + [span for span in concluded if not stated or read(_said(span)).verdict == "ok"]:
        last_span = max(firm, key=lambda span: span.marker.start())
        return read(_own_action(last_span) or _said(last_span))

    lines = [line for line in text.splitlines() if _WORD.search(line)] or [""]
    standing = [span for span in spans if _heading(span) and not WITHDRAWN.match(span.text)]
    headed = {span.marker.start(): read(_said(span)) for span in standing}
    alone = [known.get(_words(line)) for line in lines]
    if headed and max(headed) >= text.rindex(lines[-1]):
        return headed[max(headed)]
    is_a_list = len(lines) > 1 and alone[-1] and alone[-2] not in (None, alone[-1])
    if not is_a_list and (last := read(lines[-1])).verdict == "ok":
        return last
    # If several different actions are stated, the reply is only weighing options.
    candidates = set(headed.values()) or {ParsedAction("ok", action) for action in alone if action and alone[0]}
    return candidates.pop() if len(candidates) == 1 else ParsedAction("unparsed")


def write_action(action: str) -> str:
    """The reply that chooses an action, in the form that the prompts ask for."""
    return json.dumps({"action": action})


def read_object(text: str, keys: Collection[str]) -> dict[str, object] | None:
    """The last JSON object that has any of `keys`, in whatever case, reduced to those keys."""
    wanted = {_words(key): key for key in keys}
    for _, parsed in _objects_in(text):
        if found := {wanted[_words(key)]: value for key, value in parsed.items() if _words(key) in wanted}:
            return found
    return None


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _said(span: Span) -> str:
    """What a span holds: a JSON value, the content of a box or a tag, or the rest of the line."""
    following = span.marker.string[span.marker.end() : span.marker.end() + 240]
    if span.marker["key"] and (value := _VALUE.match(following)):
        return value[1] or value[2] or ""
    return span.text.strip("{} \n") if span.is_enclosed else following.partition("\n")[0]


def _heading(span: Span) -> str | None:
    """The kind of label, "final" or "plain", if it starts its line."""
    text, start = span.marker.string, span.marker.start()
    found = _HEADING.match(text, start - len(span.lead), span.marker.end())
    return ("final" if found["final"] else "plain") if found else None


def _own_action(span: Span) -> str | None:
    """The action of the outermost object around a span. A nested one may be only an alternative."""
    around = (parsed for place, parsed in _objects_in(span.marker.string) if span.marker.start() in place)
    actions = (next((parsed[key] for key in parsed if key.casefold() == "action"), None) for parsed in around)
    return next((action for action in actions if isinstance(action, str)), None)


def _objects_in(text: str) -> Iterator[tuple[range, dict[str, object]]]:
    """The JSON objects in a text with their positions, last and outermost first.

    Comments, trailing commas and Python literals are accepted. NaN is not.
    """
    left = _MOST_CHARACTERS_PARSED
    for place, _ in reversed(list(find_brackets(text, "{}"))):
        if len(place) <= left:
            left -= len(place)
            if isinstance(parsed := _parse(text[place.start : place.stop]), dict):
                yield place, parsed


def _parse(text: str) -> Any:
    tidy = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
    for parse, source in ((json.loads, tidy), (ast.literal_eval, text)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(parse(source), allow_nan=False))
    return None


def _chosen_label(line: str, legal: Sequence[str]) -> str | None:
    """The one action that a line writes exactly as it was listed, if the line opens with it or says it is chosen."""
    first_clause = _REASON.split(line, maxsplit=1)[0]
    claim = first_clause if any(action in first_clause for action in legal) else line
    named = [found for action in legal if (found := re.search(rf"(?<!\w){re.escape(action)}(?!\w)", claim))]
    if len(named) != 1 or _HEDGE.search(claim):
        return None
    before, after = line[: named[0].start()], line[named[0].end() :]
    is_chosen = _CHOOSING.search(before) if _WORD.search(before) else _EXPLAINING.match(after)
    return named[0][0] if is_chosen and not _SECOND_THOUGHT.search(after) else None
