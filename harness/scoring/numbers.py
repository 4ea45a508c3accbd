"""Answers that are one number or a list of whole numbers: the filters that read them, and their metrics."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import takewhile, zip_longest

from harness.api.messages import without_thinking
from harness.scoring.answers import (
    FOREIGN,
    READ_CHARACTERS,
    REFUSAL,
    SENTENCE_END,
    answer_text,
    plain,
    read_final,
    squeezed,
)
from harness.scoring.filters import AnswerFilter
from harness.utils.errors import UsageError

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
    r"|\\(?:sqrt|pi)|[\u221a\u03c0\u2260\xbc-\xbe\u2150-\u215e]|#(?:[\^\xb2\xb3\xb9\u2070-\u207b]|k\b|x\d)"
    r"|\bnot\W*#|# [十百千万萬亿億만억]"
)
_MINUS = re.compile(r"(?<![\w.])[\u2010-\u2013](?=\.?\d)|(?<=\{)- ")  # A dash as a minus sign
_FRACTION = re.compile(r"(?<=\d)(?=\\[dt]?frac)|\\[dt]?frac\{(\d+)\}\{(\d+)\}")  # \frac{1}{2}
_LISTED = re.compile(
    r"(?m)^[ #]*+(?:\(?1[.)] +\S|step \d+\b|(?<!\A)(?:\(?\d\d?[.)] +\S|[-\u2022] (?!so\b|therefore|\w* ?final)|.*\|)).*"
)
"""The items of lists and the rows of tables, which hold steps or what was counted."""
# "**5 cups**", but no heading such as "**1. Count**"
_BOLD = re.compile(r"(?<!not )\*\*(?!\d+\. )(\w[^*\n:]{0,30}|[-$]\d[^*\n:]{0,30})\*\*(?!:)")
_NO_COUNT = re.compile(  # "no one", "step 2", "the two chairs", "(see frame 12)", "cups [1]."
    r"\b(?:no|the|this|that|each|which) one\b|\bone (?:of|another|end|side)\b|\bstep \d+"
    rf"|\b(?:the|these|those|both) (?:{'|'.join(_WORDS)}) (?=[a-z])"
    r"|\(see [^()]{1,40}\)|(?<=[a-z]{4}) \[\d\d?\](?=\.?$)"
)
_CONCLUSION = re.compile(
    r"^\W*(?:so|then)\b|\b(?:therefore|thus|hence|final(?:ly)?|total|in all|altogether|makes|actually)\b|="
)

# "Points:" within a sentence recounts what the prompt showed, and is no answer.
_LIST_LABELS = r"\b(?-i:POINTS)\ ?[:=] | ^[{>\ ]*+(?:(?:final|predicted)\ )?(?:points|rewards)\ ?[:=]"
_DECORATION = re.compile(r"[*#\"']|<(?!answer>)[a-z ]{1,30}>, .*")  # Also the format's echo: "<whole number>, ..."
# After a list: "total: 3", " (3)", " [1]", or another sentence.
_AFTERWORD = re.compile(r"(?i)\btotal\b.*|(?<=[0-9]) [(\[][+-]?[0-9]+[)\]]\.?$|(?<!\.)[.!](?: [^\W\d].*|$)")
_BRACKETS = re.compile(r"[\[\](){}<>]")
_INTEGER = "[+-]?[0-9]{1,18}"
_LIST = re.compile(rf"{_INTEGER}(?:(?: ?[,;] ?| ){_INTEGER})*")
_LATER_LIST = re.compile(rf"{_INTEGER}(?:, ?{_INTEGER})+")


class NumberFilter(AnswerFilter):
    """The filter `number`, which reads one number and writes it plainly, as "1200" or "3.5".

    It reads `1,200`, `-3.5`, `2e3`, `3/4`, `1.5 million`, and English words up to ninety-nine. A unit or `%` is
    dropped, not converted, so name the unit in the prompt. These are unparsed: two numbers, a range, a bound ("more
    than 5"), a power, `5k`, `5M`, `2½`, `1,5` and `3:20`. If no later step changes the answer, the target is read in
    the same way, so `3.0` matches `3`.

    If a reply states no answer, the filter takes the one number in bold, or else the number in the last sentence that
    has any. The reply is unparsed if that sentence is not a conclusion and the first sentence gives another number.
    List items and table rows are skipped.
    """

    def read(self, reply: str) -> str | None:
        return None if (number := read_number(reply)) is None else written(number)

    def respell(self, target: str) -> str:
        """Write a target as this filter would."""
        return self.read(target) or target


class IntegersFilter(AnswerFilter):
    """The filter `integers`, which reads a list of whole numbers and writes it as "1, 0, -2".

    It takes the list after the last label, such as `POINTS:` or `Answer:`, or else the list that ends the reply. An
    ambiguous list, such as `1, 0 or 2`, `1.5` or a bulleted column, is unparsed.
    """

    def read(self, reply: str) -> str | None:
        return ", ".join(map(str, read_integers(reply) or ())) or None


def number_match(answer: str, target: str, *, tolerance: float = 0, relative_tolerance: float = 0) -> float:
    """Give 1 if `|answer - target|` is at most `tolerance`, or at most `relative_tolerance * |target|`."""
    error, size = _error_and_size("number_match", answer, target)
    allowed = max(Fraction(str(tolerance)), Fraction(str(relative_tolerance)) * size)
    return float(error is not None and error <= allowed)


def mean_relative_accuracy(answer: str, target: str) -> float:
    """Give the share of the ten relative tolerances 5%, 10% ... 50% that the answer is within.

    A target of 0 needs the answer 0.
    """
    error, size = _error_and_size("mean_relative_accuracy", answer, target)
    return 0.0 if error is None else sum(error <= size * step / 20 for step in range(1, 11)) / 10


def item_match(answer: str, target: str) -> float:
    """Give the share of positions at which two comma-separated lists agree. A missing or extra item is wrong."""
    pairs = list(zip_longest(*([item.strip() for item in text.split(",")] for text in (answer, target))))
    return sum(given == wanted for given, wanted in pairs) / len(pairs)


def read_number(reply: str) -> Fraction | None:
    """Read the one number of the final answer or, without one, the number that the prose concludes with."""
    raw = without_thinking(reply)[-READ_CHARACTERS:]
    bold = {value for found in _BOLD.findall(raw) for value in _numbers(_tidy(found))}
    return read_final(_tidy(raw), _stated, partial(_in_prose, bold=bold), r"^\#{4}\ (?=\S+\s*\Z)")


def read_integers(reply: str) -> list[int] | None:
    """Read the list of the final answer or, without one, the list that ends the reply. None if it is ambiguous."""
    text = squeezed(_DECORATION.sub("", answer_text(reply))).replace("\u2013", "-")
    is_cut = len(reply) > READ_CHARACTERS
    found = read_final(text, _stated_lists, lambda prose: _ending_list(_bare_lines(prose), is_cut), _LIST_LABELS)
    return list(found) if found else None


def _error_and_size(metric: str, answer: str, target: str) -> tuple[Fraction | None, Fraction]:
    """Both are exact decimals: as floats, 1.1 is more than 0.1 from 1. An answer without a number has no error."""
    given, wanted = read_number(answer), read_number(target)
    if wanted is None:
        raise UsageError(f"{metric}: The target {target!r} is not one number. Correct it, or doc_to_target.")
    return None if given is None else abs(Fraction(written(given)) - Fraction(written(wanted))), abs(wanted)


def _tidy(text: str) -> str:
    text = plain(re.sub(r"(?m)^ *\* ", "- ", text))
    text = re.sub(r"(?<=\d)[MB]\b", "k", text).lower()  # In lower case 5M would pass for metres.
    text = _FRACTION.sub(lambda found: f"{found[1]}/{found[2]}" if found[1] else " ", _MINUS.sub("-", text))
    return re.sub(r"\{,\}|(?<=\d)_(?=\d{3})", ",", text)


def _stated(text: str) -> set[Fraction | None]:
    """Below a heading, working may come before the number."""
    first = SENTENCE_END.split(text.strip())[0]
    is_working = re.match(r" *\n", text) and (":" in first or not _MENTION.match(first) or _LISTED.match(text.strip()))
    return _in_prose(text) if is_working else {None} if _numbers(first) and _is_unsure(first) else _numbers(first)


def _in_prose(text: str, bold: Collection[Fraction | None] = ()) -> set[Fraction | None]:
    """The one number in bold, or that of the last sentence with any. Unless that concludes, the first must agree."""
    sentences = [said for said in SENTENCE_END.split(_LISTED.sub("", text)) if _numbers(said)]
    *_, before, last = "", "", *sentences
    values, first = _numbers(last), _numbers(sentences[0]) if sentences else set()
    stands_alone = _MENTION.fullmatch(last.strip(". ")) and not _MENTION.fullmatch(before.strip(". "))
    concludes = stands_alone or _CONCLUSION.search(last) or ("=" in before and values == _numbers(before))
    if len(bold) == 1:
        return values | set(bold) if concludes and values.isdisjoint(bold) else set(bold)
    if _is_unsure(text[text.rfind(last) :]):
        return {None}
    return values if concludes or len(first) > 1 else values | first


def _is_unsure(text: str) -> bool:
    """Whether the first number is a bound or follows words that aren't English, or the text refuses to answer."""
    before = _MENTION.split(text, maxsplit=1)[0]
    return bool(REFUSAL.search(text) or FOREIGN.search(before) or before.endswith(("than ", "least ", "most ")))


def _numbers(text: str) -> set[Fraction | None]:
    """None stands for a number that can't be read. "The two chairs" are what the question is about."""
    text = _NO_COUNT.sub("", text.rpartition("=")[2])
    values = set(map(_value, _MENTION.finditer(text)))
    return {None} if values and _UNREAD.search(_MENTION.sub("#", text)) else values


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


def written(value: Fraction) -> str:
    """Write a number plainly, as 1200 or 3.5."""
    return str(value.numerator) if value.denominator == 1 else f"{Decimal(value.numerator) / value.denominator:f}"


def _stated_lists(text: str) -> set[tuple[int, ...]]:
    """The list that opens the text, and any later one. An empty one is ambiguous."""
    lines = _bare_lines(text)
    listed = list(takewhile(_is_list, lines))
    return {
        _as_one_list(listed),
        *(_as_one_list([later]) for later in _LATER_LIST.findall("\n".join(lines[len(listed) :]))),
    }


def _ending_list(lines: Sequence[str], is_cut: bool) -> set[tuple[int, ...]]:
    ending = list(takewhile(_is_list, reversed(lines)))[::-1]
    return set() if not ending or (is_cut and len(ending) >= len(lines) - 1) else {_as_one_list(ending)}


def _bare_lines(text: str) -> list[str]:
    """Those with anything left once brackets, a total and any later sentence are gone."""
    bare = (_BRACKETS.sub(" ", _AFTERWORD.sub("", line)) for line in text.splitlines())
    return list(filter(None, map(squeezed, bare)))


def _is_list(line: str) -> bool:
    return bool(_LIST.fullmatch(line.rstrip(", ")))


def _as_one_list(lines: Sequence[str]) -> tuple[int, ...]:
    """Several lines are one list if they are a column, or run on after commas."""
    rows = [re.findall(_INTEGER, line) for line in lines]
    is_one_list = all(len(row) == 1 for row in rows) or all(line.endswith(",") for line in lines[:-1])
    return tuple(int(number) for row in rows for number in row if is_one_list and not lines[-1].endswith(","))
