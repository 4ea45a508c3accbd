"""Answers that are lists of whole numbers: a filter that reads one, and a metric for partial credit."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile, zip_longest
from typing import Any

from harness.scoring.choice import READ_CHARACTERS
from harness.scoring.filters import INVALID

_TO_ASCII = {**{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}, 0x2212: "-", 0x2013: "-"}
_MARKUP = re.compile(
    r"```\w{0,12}|</answer>|\\(?:(?:text|math)\w{0,2}|left|right|[ ,;()\[\]])|[*_`$#\"'\u201c\u201d]|<[a-z ]{1,30}>, .*"
)
# "Points:" within a sentence recounts what the prompt showed, and is no answer.
_LABEL = re.compile(
    r"\bPOINTS ?[:=]|(?i:^[{> ]{0,4}(?:(?:final|predicted) )?(?:points|rewards) ?[:=]"
    r"|\banswer(?: ?[:=]| is\b:?)|<answer>|\\boxed)",
    re.MULTILINE,
)
_AFTERWORD = re.compile(r"\btotal\b.*|(?<=[0-9]) \([+-]?[0-9]+\)\.?$|(?<!\.)[.!](?: [^\W\d].*|$)", re.IGNORECASE)
_BRACKETS = re.compile(r"[\[\](){}<>]")
_NUMBER = "[+-]?[0-9]{1,18}"
_LIST = re.compile(rf"{_NUMBER}(?:(?: ?[,;] ?| ){_NUMBER})*")
_LATER_LIST = re.compile(rf"{_NUMBER}(?:, ?{_NUMBER})+")


def read_integers(reply: str) -> list[int] | None:
    """The list after the last label or, without a label, the one that ends the reply. None if it is in doubt."""
    plain = _MARKUP.sub("", reply[-READ_CHARACTERS:].translate(_TO_ASCII))
    text = "\n".join(" ".join(line.split()) for line in plain.splitlines())
    unlabelled, *labelled = map(_lines, _LABEL.split(text))
    if answers := [lines for lines in labelled if lines]:
        answer = _joined(lines := list(takewhile(_is_list, answers[-1])))
        later = _LATER_LIST.findall("\n".join(answers[-1][len(lines) :]))
        return answer if all(_joined([each]) == answer for each in later) else None
    ending = list(takewhile(_is_list, reversed(unlabelled)))[::-1]
    is_endless = len(reply) > READ_CHARACTERS and len(ending) >= len(unlabelled) - 1
    return None if is_endless else _joined(ending)


def _lines(text: str) -> list[str]:
    """Those with anything left once brackets, a total and any later sentence are gone."""
    bare = (_BRACKETS.sub(" ", _AFTERWORD.sub("", line)) for line in text.splitlines())
    return [line for line in (" ".join(line.split()) for line in bare) if line]


def _is_list(line: str) -> bool:
    return bool(_LIST.fullmatch(line.rstrip(", ")))


def _joined(lines: Sequence[str]) -> list[int] | None:
    """Several lines are one list if they are a column, or run on after commas."""
    rows = [re.findall(_NUMBER, line) for line in lines]
    is_one_list = all(len(row) == 1 for row in rows) or all(line.endswith(",") for line in lines[:-1])
    if not lines or not is_one_list or lines[-1].endswith(","):
        return None
    return [int(number) for row in rows for number in row]


class IntegersFilter:
    """Writes the list as "1, 0, -2"."""

    fallback = INVALID

    def apply(self, resps: Iterable[Iterable[Any]], docs: object) -> list[list[str]]:
        lists = ((read_integers(str(text)) for text in texts) for texts in resps)
        return [[", ".join(map(str, each)) if each else self.fallback for each in found] for found in lists]


def item_match(answer: str, target: str) -> float:
    """The share of positions at which two lists with commas agree. A missing or extra item is wrong."""
    pairs = list(zip_longest(*([item.strip() for item in text.split(",")] for text in (answer, target))))
    return sum(given == wanted for given, wanted in pairs) / len(pairs)
