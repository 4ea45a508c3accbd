"""Answers that are one number: a filter that reads it, and a metric with a tolerance."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from harness.api.errors import UsageError
from harness.scoring.choice import READ_CHARACTERS, SENTENCE_END
from harness.scoring.filters import INVALID

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 20 + 10 * step for step, word in enumerate(_TENS.split())}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_DIGITS = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,9}|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})(?:e[-+]?\d{1,2})?")
# Whole runs such as 1,5 and 3:20 are taken, so that they are refused and not read in part.
_MENTION = re.compile(
    r"(?<![\w.^])(?P<minus>minus |negative )?"
    r"(?:(?P<digits>[-+]?\.?\d+(?:[.,:/]\d+)*(?:e[-+]?\d+)?)"
    rf"|(?P<words>(?:{_TENS.replace(' ', '|')})[- ](?:{'|'.join(_SMALL.split()[1:10])})|{'|'.join(_WORDS)})\b)"
    rf"(?: (?P<scale>{'|'.join(_SCALES)})\b)?"
)
# What changes a number's value, with # in the number's place.
_UNREAD = re.compile(
    rf"\b(?:half|halves|thirds|quarters?|{'|'.join(_SCALES)})s?\b"
    r"|# ?(?:bn|mln|mio|mil)\b"
    r"|#[- ](?:third|(?:four|fif|six|seven|eigh|nin|ten)ths?)\b"
    r"|\\(?:sqrt|pi)|[\u221a\u03c0\u2260\xbc-\xbe\u2150-\u215e]|#(?:[\^\xb2\xb3\xb9\u2070-\u207b]|k\b)|\bnot\W*#"
)
_CAPITAL_SCALE = re.compile(r"(?<=\d)[MB]\b")
"""5M is as doubtful as 5k, but in lower case it would pass for metres."""
_MINUS = re.compile(r"[\u2212\uff0d]|(?<![\w.])[\u2010-\u2013](?=\.?\d)|(?<=\{)- ")
_MARKUP = re.compile(r"\$|(?<![\d*_])[*_]++|(?<![*_])[*_]++(?!\d)|(?<=\d)_(?=\d{3})")
"""Between two digits a star is a product, and stays."""
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,99}\}){1,200})\}|<answer>(.{1,200}?)</answer>", re.DOTALL)
_LABEL = re.compile(r"\banswer\W{0,3}(?:[:=]|is\b:?)\s*|#### ")
_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")


def read_number(reply: str) -> Fraction | None:
    """The one number in the last box or after the last "Answer:", or else in the last sentence that has any."""
    text = _CAPITAL_SCALE.sub("k", reply[-READ_CHARACTERS:]).lower()
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text)  # Or 2\frac{1}{2} would be 21/2.
    text = _MARKUP.sub("", _MINUS.sub("-", _FRACTION.sub(r"\1/\2", text)).replace("{,}", ","))
    stated = [(box.start(), box[1] or box[2]) for box in _BOX.finditer(text)]
    stated += [(label.start(), SENTENCE_END.split(text[label.end() :][:400])[0]) for label in _LABEL.finditer(text)]
    if stated:
        return _only_number(max(stated)[1])
    return _only_number(next(filter(_MENTION.search, reversed(SENTENCE_END.split(text))), ""))


def _only_number(text: str) -> Fraction | None:
    text = text.rpartition("=")[2]
    text = re.sub(r"\b(?:no|the|this|that|each|which) one\b|\bone (?:of|another)\b", "", text)
    values = set(map(_value, _MENTION.finditer(text)))
    return values.pop() if len(values) == 1 and not _UNREAD.search(_MENTION.sub("#", text)) else None


def _value(mention: re.Match[str]) -> Fraction | None:
    if mention["words"]:
        value = Fraction(sum(_WORDS[word] for word in re.split("[- ]", mention["words"])))
    elif _DIGITS.fullmatch(mention["digits"]):
        value = Fraction(mention["digits"].replace(",", ""))
    elif re.fullmatch(r"[-+]?\d{1,30}/[1-9]\d{0,30}", mention["digits"]):
        value = Fraction(mention["digits"])
    else:
        return None
    return value * _SCALES.get(mention["scale"], 1) * (-1 if mention["minus"] else 1)


def _written(value: Fraction) -> str:
    return str(value.numerator) if value.denominator == 1 else f"{Decimal(value.numerator) / value.denominator:f}"


class NumberFilter:
    """Writes the number plainly, as "1200" or "3.5". A unit is dropped, not converted."""

    fallback = INVALID

    def apply(self, resps: Iterable[Iterable[Any]], docs: object) -> list[list[str]]:
        numbers = ((read_number(str(text)) for text in texts) for texts in resps)
        return [[self.fallback if each is None else _written(each) for each in found] for found in numbers]

    def respell(self, target: str) -> str:
        return target if (number := read_number(target)) is None else _written(number)


def number_match(answer: str, target: str, *, tolerance: float = 0, relative_tolerance: float = 0) -> float:
    """Whether the answer is within either tolerance, ends included. The relative one is a share of the target."""
    given, wanted = read_number(answer), read_number(target)
    if wanted is None:
        raise UsageError(f"number_match: The target {target!r} is not one number. Correct it, or doc_to_target.")
    if given is None:
        return 0.0
    # Exact decimals: as floats, 1.1 is more than 0.1 from 1.
    allowed = max(Fraction(str(tolerance)), Fraction(str(relative_tolerance)) * abs(wanted))
    return float(abs(Fraction(_written(given)) - Fraction(_written(wanted))) <= allowed)
