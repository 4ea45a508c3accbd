"""Answers that are lists of whole numbers: a filter that reads one, and a metric for partial credit."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from harness.scoring.filters import INVALID

_LONGEST_READ = 20_000
_SIGNS = {**{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}, 0x2212: "-", 0x2013: "-"}
_MARKUP = re.compile(r"```\w{0,12}|\\(?:text|math)\w{0,2}|\\left|\\right|\\.(?<!\\b)|[*_`$#\"'\u201c\u201d]")
_LABEL = re.compile(r"\b(?:points|rewards|answer)(?: are| is)? ?[:=]|\banswer is\b|<answer>|\\boxed", re.IGNORECASE)
_BRACKETS = re.compile(r"[\[\](){}]|</answer>")
_TOTAL = re.compile(r"[.,;]? ?\(?\btotal\b.*", re.IGNORECASE)
_NUMBER = r"[+-]?[0-9]{1,18}"
_LIST = re.compile(rf"{_NUMBER}(?:(?: ?[,;] ?| ){_NUMBER})*(?: points?)?")


def read_integers(reply: str) -> list[int] | None:
    """The list after the last label or, without a label, a last line that is nothing else. None if in doubt."""
    text = _MARKUP.sub("", reply[-_LONGEST_READ:].translate(_SIGNS))
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    _, *labelled = _LABEL.split(text)
    # An echo of the format has no digits, and so withdraws nothing.
    if answers := [after for after in labelled if re.search("[0-9]", after) and not after.lstrip().startswith("<")]:
        return _opening_list(answers[-1])
    if len(reply) > _LONGEST_READ and "\n" not in text:
        return None  # Only the end of an endless line was read.
    lines = [line for line in map(_bare, text.splitlines()) if line]
    return _numbers(" ".join(lines)) or (_numbers(lines[-1]) if lines and not _numbers(lines[-2:][0]) else None)


def _opening_list(text: str) -> list[int] | None:
    """One line, or several in a row, as in a column or indented JSON."""
    listed = []
    for line in filter(None, map(_bare, text.splitlines())):
        if not _numbers(line):
            break
        listed.append(line)
    return _numbers(" ".join(listed))


def _bare(line: str) -> str:
    """Without brackets, a total, or the sentences after the first."""
    first = re.split(r"[.!](?: |$)", _TOTAL.sub("", line) if not line.lower().startswith("total") else "")[0]
    return " ".join(_BRACKETS.sub(" ", first).split()).rstrip(", ")


def _numbers(line: str) -> list[int] | None:
    return [int(number) for number in re.findall(_NUMBER, line)] if _LIST.fullmatch(line) else None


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
