"""Reading an action or a JSON answer from a reply. An action is matched whole, and mere mention doesn't choose it."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from harness.api.environment import Verdict
from harness.api.messages import Reply
from harness.envs.games.grading import entry
from harness.envs.games.loose_json import objects_in

_pattern = partial(re.compile, flags=re.IGNORECASE | re.MULTILINE)

_LINE_START = r"^[ \t*#>{`-]{0,20}(?:my )?"
_AS_JSON = _pattern(r"""["'“]action["'”]\s{0,20}:\s{0,20}(?:["'“]([^"'”\n]{0,200})["'”]|([^\s}][^\n}]{0,200}))""")
_AS_CONCLUSION = _pattern(
    rf"{_LINE_START}final (?:action|move|answer|prediction)[ *]{{0,5}}:(.{{0,200}})$"
    r"|\\boxed\{(?:\\\w{1,10}\{)?([^{}\n]{1,200})\}"
    r"|<answer>\s{0,20}([^{}\n]{1,200}?)\s{0,20}</answer>"
)
_AS_HEADING = _pattern(rf"{_LINE_START}(?:next |predicted ){{0,2}}(?:action|move|answer)[ *]{{0,5}}:(.{{0,200}})$")

_CHOOSING = _pattern(
    r"(\b((choose|pick|play|select|take|predict|go|move|action|answer)s?|(choose|is|going|best|likely) to"
    r"|with|is|be|will|should|likely|probably|I|I['\u2019]ll)|:)\W{0,9}\Z"
)
_EXPLAINING = _pattern(r"""[\s*`"']*+(\Z|[^\w\s]|(because|since|as|to|is (the )?best)\b)""")
_DOUBT = _pattern(r"\b(not|never|no|avoid|cannot|instead|or|if|worst|last|previous)\b|n['\u2019]t\b|\?")
_REASON = _pattern(r"\b(?:because|since)\b")
_SECOND_THOUGHT = _pattern(r"\b(so|but|therefore|however)\b")
# A minus sign counts, so that "Play -1" is not "Play 1". The dash in "a2-b3" doesn't.
_WORD = re.compile(r"[^\W\d_]+|(?<!\w)-\d+|\d+")


class Reading(NamedTuple):
    verdict: Verdict
    action: str | None = None
    """The legal action or, if the verdict is `illegal`, what was written instead."""


class _Statement(NamedTuple):
    start: int
    text: str


def read_action(
    reply: Reply, legal: Sequence[str], spellings: Callable[[str], Iterable[str]] = lambda _: ()
) -> Reading:
    """The last action stated as JSON or as a final answer, else chosen on the last line, else the only one stated."""
    if reply.truncated:
        return Reading("truncated")
    known = {_words(text): action for action in legal for text in spellings(action)}
    known |= {_words(action): action for action in legal}

    def read(said: str) -> Reading:
        action = known.get(_words(html.unescape(said))) or _chosen_label(said, legal)
        return Reading("ok", action) if action else Reading("illegal", said.strip())

    text = reply.answer
    stated, concluded = _last_in_json(text), _statements(_AS_CONCLUSION, text)[-1:]
    # "Final answer: see above" doesn't undo what is above.
    if firm := stated + [each for each in concluded if not stated or read(each.text).verdict == "ok"]:
        return read(max(firm).text)

    lines = [line for line in text.splitlines() if _WORD.search(line)] or [""]
    headed = [read(each.text) for each in _statements(_AS_HEADING, text)]
    alone = [known.get(_words(line)) for line in lines]
    if _statements(_AS_HEADING, lines[-1]):
        return headed[-1]
    is_a_list = len(lines) > 1 and alone[-1] and alone[-2] not in (None, alone[-1])
    if not is_a_list and (last := read(lines[-1])).verdict == "ok":
        return last
    # Several that differ are options being weighed.
    candidates = set(headed) or {Reading("ok", action) for action in alone if action and alone[0]}
    return candidates.pop() if len(candidates) == 1 else Reading("unparsed")


def write_action(action: str) -> str:
    return json.dumps({"action": action})


def read_object(text: str, keys: Collection[str]) -> dict[str, Any] | None:
    """The last JSON object that has any of `keys`, in whatever case, with those keys alone."""
    wanted = {_words(key): key for key in keys}
    for _, parsed in objects_in(text):
        if found := {wanted[_words(key)]: value for key, value in parsed.items() if _words(key) in wanted}:
            return found
    return None


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _statements(pattern: re.Pattern[str], text: str) -> list[_Statement]:
    found = (_Statement(match.start(), match[match.lastindex or 0]) for match in pattern.finditer(text))
    return [each for each in found if _words(each.text)]


def _last_in_json(text: str) -> list[_Statement]:
    """An object's own action comes before any that is nested in it, such as an alternative."""
    last = _statements(_AS_JSON, text)[-1:]
    owns = (entry(parsed, "action") for each in last for span, parsed in objects_in(text) if each.start in span)
    own = next((action for action in owns if isinstance(action, str)), None)
    return [each._replace(text=own or each.text) for each in last]


def _chosen_label(line: str, legal: Sequence[str]) -> str | None:
    """The one action that a line writes exactly as it was listed, if the line opens with it or says it is chosen."""
    first_clause = _REASON.split(line, maxsplit=1)[0]
    claim = first_clause if any(action in first_clause for action in legal) else line
    named = [found for action in legal if (found := re.search(rf"(?<!\w){re.escape(action)}(?!\w)", claim))]
    if len(named) != 1 or _DOUBT.search(claim):
        return None
    before, after = line[: named[0].start()], line[named[0].end() :]
    is_chosen = _CHOOSING.search(before) if _WORD.search(before) else _EXPLAINING.match(after)
    return named[0][0] if is_chosen and not _SECOND_THOUGHT.search(after) else None
