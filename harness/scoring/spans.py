"""Answers that are a span of time: the filter that reads one, and its overlap with the target."""

import re
from fractions import Fraction
from typing import NamedTuple

from harness.scoring.answers import REFUSAL, answer_text, read_stated
from harness.scoring.filters import AnswerFilter
from harness.scoring.numbers import written
from harness.utils.errors import UsageError

_NUMBER = r"(?:\d{1,9}(?:\.\d{1,20})?|\.\d{1,20})"
_HOURS, _MINUTES, _SECONDS = "h(?:ours?|rs?)?", "m(?:in(?:ute)?s?)?", "s(?:ec(?:ond)?s?)?"
_UNITS = {_HOURS: Fraction(3600), _MINUTES: Fraction(60), _SECONDS: Fraction(1), "ms|milliseconds?": Fraction(1, 1000)}
_AMOUNT = rf"({_NUMBER})[ -]?({'|'.join(_UNITS)})(?![a-z])"
_LARGER_UNITS = (
    rf"(?:{_NUMBER} ?{_HOURS} ?(?={_NUMBER} ?[ms]))?(?:{_NUMBER} ?{_MINUTES}(?: and)? ?(?={_NUMBER} ?{_SECONDS}))?"
)
# Whole runs such as 1.2.3 and 1:75 are taken, so that they are refused and not read in part.
_TIME = re.compile(rf"(?<![\w.])(?:{_LARGER_UNITS}{_AMOUNT}|\.?\d++(?:[.:]\d++)*+\w*+)")
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]\d:))?(\d{1,4}):([0-5]\d(?:\.\d{1,9})?)s?")
_FILLER = re.compile(
    r"\b(?:about|approx(?:imately)?|around|roughly|the|mark|timestamp|t ?=)(?![a-z])|[\"'<#]|(?<![-=])>"
)

# In these patterns, #3# stands for the text's fourth time.
_T = r"#(\d+)#"
_UNIT_WORD = r"(?: seconds?)?"
_RANGE = re.compile(
    rf"{_T}{_UNIT_WORD} ?(?:[-\u2010-\u2015~\u2192]{{1,2}}>?|(?:up )?to|until|till|through) ?{_T}"
    rf"|(?:between|start\w* and end[^#.]{{0,30}}) ?{_T}{_UNIT_WORD} ?(?:and|,) ?{_T}"
    rf"|[\[(]\s*{_T}\s*,\s*{_T}\s*[\])]|\A\s*{_T}[,;\s]+{_T}[\s.]*\Z"
)
_START = re.compile(rf"\b(?:start|begin|began|from)[^#.]{{0,60}}{_T}")
_END = re.compile(rf"\b(?:end|stop|finish|until|conclud)[^#.]{{0,60}}{_T}")
_DOUBT_BEFORE = re.compile(
    r"(?:(?:\bnot|\bnever|\bno\b(?!,))[^.,;\n]*|\bframes?[: ]*(?:from )?|# ?(?:or|[-/]) ?|#,|(?:^ ?|[:(\[])-)\Z"
)
_DOUBT_AFTER = re.compile(r" ?(?:%|percent|frames?\b|(?:,? ?or|[-/]|to) ?#)|,#")


class TimeSpan(NamedTuple):
    """A start and an end, in seconds."""

    start: Fraction
    end: Fraction


class SpanFilter(AnswerFilter):
    """The filter `span`, which reads a start and an end, and writes them in seconds as "[3, 6.5]".

    It reads `3 - 6.5`, `from 0:03 to 0:06.5`, `starts at 3 s and ends at 6.5 s`, and JSON. If the end comes first, the
    two are swapped. A reply with several spans is unparsed, unless the last is a conclusion ("So ...").
    """

    def read(self, reply: str) -> str | None:
        return None if (span := read_span(reply)) is None else f"[{written(span.start)}, {written(span.end)}]"

    def respell(self, target: str) -> str:
        """Write a target as this filter would."""
        return self.read(target) or target


def iou(answer: str, target: str, *, threshold: float | None = None) -> float:
    """Give the intersection over union of two time spans. With `threshold`, give 1 if it is at least that, or else 0.

    A target is two numbers, as a list or a text. A list of spans holds the accepted ones.
    """
    given, wanted = read_span(answer), read_span(target)
    if wanted is None:
        problem = f"iou: The target {target!r} is not a start and an end, such as [2.0, 6.5] or 0:02 - 0:06."
        raise UsageError(f"{problem} Correct it, or doc_to_target.")
    if given is None:
        return 0.0
    overlap = max(min(given.end, wanted.end) - max(given.start, wanted.start), Fraction(0))
    union = max(given.end, wanted.end) - min(given.start, wanted.start)
    share = overlap / union if union else Fraction(1)
    return float(share if threshold is None else share >= Fraction(str(threshold)))


def read_span(reply: str) -> TimeSpan | None:
    """Read the one span of the final answer. A reversed one is turned round."""
    return read_stated(answer_text(reply).lower(), _spans)


def _spans(text: str) -> set[TimeSpan | None]:
    times: list[str] = []

    def marked(time: re.Match[str]) -> str:
        times.append(time[0])
        return f"#{len(times) - 1}#"

    is_refusal = REFUSAL.search(text)
    text = _TIME.sub(marked, re.sub(r"[^\S\n]+", " ", _FILLER.sub(" ", text.replace("n't", " not"))))
    spans: set[TimeSpan | None] = set()
    for found in _RANGE.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        is_doubted = _DOUBT_BEFORE.search(before) or _DOUBT_AFTER.match(text, found.end())
        start, end = (times[int(index)] for index in found.groups() if index)
        spans.add(None if is_doubted else _span(start, end))
    rest = _RANGE.sub(".", text)
    starts, ends = ({times[int(index)] for index in label.findall(rest)} for label in (_START, _END))
    if starts and ends and starts != ends:
        is_doubted_pair = len(starts) + len(ends) > 2 or re.search(r"\bframe|\bnot\b|# ?or ?#|#,#|%", rest)
        spans.add(None if is_doubted_pair else _span(starts.pop(), ends.pop()))
    return {None} if spans and is_refusal else spans


def _span(first: str, second: str) -> TimeSpan | None:
    """In "2 to 3 minutes", the one unit is that of both."""
    if re.fullmatch(_NUMBER, first) and (amount := re.fullmatch(_AMOUNT, second)):
        first += amount[2]
    start, end = _seconds(first), _seconds(second)
    return None if start is None or end is None else TimeSpan(min(start, end), max(start, end))


def _seconds(time: str) -> Fraction | None:
    if re.fullmatch(_NUMBER, time):
        return Fraction(time)
    if clock := _CLOCK.fullmatch(time):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + Fraction(clock[3])
    if not re.match(_AMOUNT, time):
        return None
    amounts = re.findall(_AMOUNT, time)
    sizes = [next(size for name, size in _UNITS.items() if re.fullmatch(name, unit)) for _, unit in amounts]
    return sum((Fraction(number) * size for (number, _), size in zip(amounts, sizes, strict=True)), Fraction(0))
