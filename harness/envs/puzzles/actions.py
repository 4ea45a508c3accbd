"""Reading an action sequence out of a reply. Decoration is ignored, and anything in doubt is refused.

Every repetition in these patterns is bounded, and each stretch of text is read once, so the time taken grows linearly.
"""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Literal

Fault = Literal["no_answer", "unknown_action", "too_many", "truncated"]

_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MARKUP = re.compile(
    r"```\w{0,12}$|\\(?:text|math)(?:bf|tt|rm)?\b|</?(?:b|strong|code|p)>|[*_`$#\"'\u2018\u2019\u201c\u201d]",
    re.MULTILINE,
)
_SENTENCE_START = r"(?:^|(?<=[.!?:{,]))[ >-]{0,8}(?:(?:so|my|the|final|next|best|test|action) ){0,4}"
_NOT_A_MENU = "".join(f"(?<!{word} )" for word in ("available", "possible", "valid", "allowed", "legal"))
_LABEL = re.compile(
    rf"(?P<asked_for>\b{_NOT_A_MENU}(?-i:ACTIONS?) ?[:=]|{_SENTENCE_START}actions(?: are)? ?[:=]|<actions>)"
    rf"|{_SENTENCE_START}(?:answer|sequence|moves|action)(?: is:?| ?[:=])|<answer>|\\boxed",
    re.IGNORECASE | re.MULTILINE,
)
_STOP = re.compile(r"\A[\[(]?stop[\])]?(?:[.!\n]|\Z)|[.!?:\n][ >\[(]{0,4}stop[\]).!]{0,4}\Z", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"action\d?|first|second|\.\.\.?|…", re.IGNORECASE)

_BULLET = re.compile(r"(?:[-•>]|(?:step )?\d{1,2}[.):]) ", re.IGNORECASE)
_OPEN_END = re.compile(r"(?:(?<!\]),|[;\[→]|->| then| and)\Z")
_SENTENCE_END = re.compile(r"(?<!\.)[.!](?: |$)|</\w{1,12}>|\](?=, \w{1,20}:)")
_NOTE = re.compile(r"(?<=\w) ?\(([^()]{1,200})\)")
_CHANGES_THE_LIST = re.compile(
    r"\b(?:two|three|four|five|times|twice|thrice|again|repeat|or|then)\b|^\d", re.IGNORECASE
)
_COMMA = re.compile(r"[,;、]")
# An arrow to the left isn't here: it would reverse the meaning of "A <- B".
_JOINER = re.compile(
    r"\\(?:rightarrow|to)\b|\b(?:then|and)\b|<->|<(?!-)|[\s\[\](){}>=\\→⇒➔➜⟶↔\u2013\u2014-]", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    """Actions to play, a wish to stop, or a fault."""

    actions: tuple[str, ...] = ()
    stop: bool = False
    fault: Fault | None = None
    unknown: str = ""
    """The first word that isn't an action."""


def read_actions(reply: str, spellings: Mapping[str, str], max_actions: int) -> Reading:
    """The last answer in `reply`, or else its wish to stop. `spellings` gives the action for each way to write one."""
    known = {spelling.casefold(): action for spelling, action in spellings.items()}
    plain = _MARKUP.sub("", reply.translate(_FULL_WIDTH_TO_ASCII))
    text = "\n".join(" ".join(line.split()) for line in plain.splitlines()).strip()
    if words := _last_answer(text, known):
        if words[-1].casefold() == "stop":
            words.pop()
        return _check(words, known, max_actions) if words else Reading(stop=True)
    if _STOP.search(text):
        return Reading(stop=True)
    words = [word for line in text.splitlines() for word in _words(_without_bullet(line).removesuffix("."), known)]
    if _are_actions(words, known):
        return _check(words, known, max_actions)
    return Reading(fault="no_answer")


def _check(words: list[str], known: Mapping[str, str], max_actions: int) -> Reading:
    for word in words:
        if word.casefold() not in known:
            return Reading(fault="unknown_action", unknown=word)
    if len(words) > max_actions:
        return Reading(fault="too_many")
    return Reading(actions=tuple(known[word.casefold()] for word in words))


def _last_answer(text: str, known: Mapping[str, str]) -> list[str]:
    """The words after the last label that has any, apart from echoes of the format."""
    end = len(text)
    for label in reversed(list(_LABEL.finditer(text))):
        words = _list_at_start(text[label.end() : end], known)
        end = label.start()
        if all(map(_PLACEHOLDER.fullmatch, words)):
            continue
        # Prose follows "Answer:" as often as a list does.
        if label["asked_for"] or 2 * _count_known(words, {*known, "stop"}) >= len(words):
            return words
    return []


def _list_at_start(text: str, known: Mapping[str, str]) -> list[str]:
    """The words of the list that opens `text`: one line, several that run on, or a column."""
    first, *others = text.strip().split("\n")
    words = _line_words(first, known)
    is_bulleted, is_column, last = bool(_BULLET.match(first)), len(words) <= 1, first
    for line in others:
        if is_bulleted and not line:
            continue
        more = _line_words(line, known)
        in_column = _BULLET.match(line) if is_bulleted else is_column and len(more) == 1
        if not (in_column or _OPEN_END.search(last) or _are_actions(more, known)):
            break
        words += more
        last = line
    return words


def _line_words(line: str, known: Mapping[str, str]) -> list[str]:
    """The words of a line, without remarks in brackets or after a full stop."""

    def unless_a_remark(note: re.Match[str]) -> str:
        is_prose = any(len(word) > 2 and word.isalpha() and word.casefold() not in known for word in note[1].split())
        is_remark = (is_prose or note[1][0] in "+-") and not _CHANGES_THE_LIST.search(note[1])
        return " " if is_remark else note[0]

    first, *later = _SENTENCE_END.split(_NOTE.sub(unless_a_remark, _without_bullet(line)))
    words = _words(first, known)
    for sentence in later:
        if not _are_actions(more := _words(sentence, known), known):
            break
        words += more
    return words


def _words(text: str, known: Mapping[str, str]) -> list[str]:
    words: list[str] = []
    for item in _COMMA.split(text):
        parts = [part for part in _JOINER.split(item) if part]
        words += [whole] if (whole := "".join(parts)).casefold() in known else parts  # "A-B" is the action AB.
    return words


def _without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line


def _are_actions(words: list[str], known: Container[str]) -> bool:
    return 0 < len(words) == _count_known(words, known)


def _count_known(words: list[str], known: Container[str]) -> int:
    return sum(word.casefold() in known for word in words)
