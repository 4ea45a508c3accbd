"""Reading an action sequence out of a reply. Decoration is ignored, and anything in doubt is refused.

Every repetition in these patterns is bounded, so the time taken grows linearly with the reply.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Fault = Literal["no_answer", "unknown_action", "too_many", "truncated"]

_MARKUP = re.compile(
    r"```\w{0,12}$|\\(?:text|math)(?:bf|tt|rm)?\b|</?(?:b|strong|code|p)>|[*_`$#\"'\u2018\u2019\u201c\u201d]",
    re.MULTILINE,
)
_SENTENCE_START = r"(?:^|(?<=[.!?{,]))[ >-]{0,8}(?:(?:so|my|the|final|next|best|test|action) ){0,4}"
_LABEL = re.compile(
    rf"(?P<asked_for>(?-i:\bACTIONS?) ?[:=]|{_SENTENCE_START}actions(?: are)? ?[:=]|<actions>)"
    rf"|{_SENTENCE_START}(?:answer|sequence|moves)(?: is:?| ?[:=])|<answer>|\\boxed",
    re.IGNORECASE | re.MULTILINE,
)
_STOP = re.compile(r"(?:^|[.!?:] )[ >\[({-]{0,8}stop[ \])}.!]{0,8}$", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"(?:[-•>]|(?:step )?\d{1,2}[.):]) ", re.IGNORECASE)
_OPEN_ENDS = (",", ";", "[", "->", "→", " then", " and")
_SENTENCE_END = re.compile(r"(?<!\.)[.!](?: |$)|</\w{1,12}>")
_NOTE = re.compile(r"(?<=\w) ?\(([^()]{1,200})\)")
_CHANGES_THE_LIST = re.compile(r"\b(?:times|twice|thrice|again|repeat|or|then)\b|^\d|^[x\u00d7] ?\d", re.IGNORECASE)
_COMMA = re.compile(r"[,;、]")
_JOINER = re.compile(r"\\(?:rightarrow|to)\b|\b(?:then|and)\b|[\s\[\](){}<>=\\→⇒➔➜⟶↔\u2013\u2014-]", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"action\d?|first|second|\.\.\.?", re.IGNORECASE)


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
    plain = _MARKUP.sub("", unicodedata.normalize("NFKC", reply))
    text = "\n".join(" ".join(line.split()) for line in plain.splitlines())
    for words in _answers_from_last(text, known):
        return _check(words, known, max_actions)
    if _STOP.search(text):
        return Reading(stop=True)
    words = [word for line in text.splitlines() for word in _words(_without_bullet(line).removesuffix("."), known)]
    if words and _count_known(words, known) == len(words):
        return _check(words, known, max_actions)
    return Reading(fault="no_answer")


def _check(words: list[str], known: Mapping[str, str], max_actions: int) -> Reading:
    for word in words:
        if word.casefold() not in known:
            return Reading(fault="unknown_action", unknown=word)
    if len(words) > max_actions:
        return Reading(fault="too_many")
    return Reading(actions=tuple(known[word.casefold()] for word in words))


def _answers_from_last(text: str, known: Mapping[str, str]) -> Iterator[list[str]]:
    end = len(text)
    for label in reversed(list(_LABEL.finditer(text))):
        words = _list_at_start(text[label.end() : end], known)
        end = label.start()
        if words and words[-1].casefold() == "stop":
            words.pop()
        if all(map(_PLACEHOLDER.fullmatch, words)):  # Nothing, or an echo of the format.
            continue
        # Prose follows "Answer:" as often as a list does.
        if label["asked_for"] or 2 * _count_known(words, known) >= len(words):
            yield words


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
        if not (in_column or last.endswith(_OPEN_ENDS)):
            break
        words += more
        last = line
    return words


def _line_words(line: str, known: Mapping[str, str]) -> list[str]:
    """The words of a line, without notes in brackets or any remark after a full stop."""

    def unless_a_remark(note: re.Match[str]) -> str:
        words = _words(note[1], known)
        return note[0] if _CHANGES_THE_LIST.search(note[1]) or _count_known(words, known) == len(words) else " "

    first, *later = _SENTENCE_END.split(_NOTE.sub(unless_a_remark, _without_bullet(line)))
    words = _words(first, known)
    for sentence in later:
        more = _words(sentence, known)
        if _count_known(more, known) < len(more):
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


def _count_known(words: list[str], known: Mapping[str, str]) -> int:
    return sum(word.casefold() in known for word in words)
