"""Short answers in words or letters: an ordered list of letters, and two metrics that forgive small differences."""

import re
from fractions import Fraction

from harness.scoring.answers import REFUSAL, SENTENCE_END, answer_text, plain, read_final, read_stated
from harness.scoring.filters import INVALID, AnswerFilter
from harness.scoring.numbers import read_number

_LETTER = r"(?<![\w'])[A-Z](?![\w'])"
_BETWEEN = r"(?:[\s,;>\u2192\u21d2=-]|\b(?:and|then|finally|followed by)\b){1,12}"
_LETTERS = re.compile(rf"{_LETTER}(?:{_BETWEEN}{_LETTER})+")
_DECORATION = re.compile(r"(?m)^ *\d\d?[.)] |[\[\](){}\"]|'(?![a-z]{1,2}\b)|(?<![A-Za-z])'")
_LONE_LETTER = re.compile(r"(?<![\w'])(?!(?:a|I|\AA) [a-z])[A-Za-z](?![\w'])")  # Not the article, nor "I".
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?")
_HEDGE = re.compile(r"\b(?:or|not|neither|nor)\b|n't\b")


class LettersFilter(AnswerFilter):
    """The filter `letters`, which reads an ordered list of letters and writes it as "B, A, C".

    It reads `BAC`, `B -> A -> C` and JSON lists. A target that is a list is one answer. A reply with several answers is
    unparsed, unless the last is a conclusion ("So ...").
    """

    def read(self, reply: str) -> str | None:
        return read_stated(answer_text(reply.replace("\\rightarrow", ">")), _letter_lists)

    def respell(self, target: str) -> str:
        """Write a target as this filter would."""
        return self.read(target) or target


def anls(answer: str, target: str, *, threshold: float = 0.5) -> float:
    """Give `1 - edit distance / longer length`, or 0 if that is below `threshold`.

    Case and repeated spaces are ignored. This is DocVQA's average normalised Levenshtein similarity. A target such as
    `['a', 'b']` lists the accepted answers, even if it is a text.
    """
    shorter, longer = sorted((" ".join(text.lower().split()) for text in (answer, target)), key=len)
    least = Fraction(str(threshold))
    if answer == INVALID or not longer or len(shorter) < least * len(longer):
        return 0.0
    similarity = 1 - Fraction(_edit_distance(shorter, longer), len(longer))
    return float(similarity) if similarity >= least else 0.0


def open_match(answer: str, target: str) -> float:
    """Give 1 if the final answer equals the target's number to two decimals, or contains the target's words.

    Case is ignored. This is MMMU's match for open questions. Unlike MMMU's script, it accepts neither a list of guesses
    nor part of a word. A target such as `['a', 'b']` lists the accepted answers, even if it is a text.
    """
    text, wanted = answer_text(answer), _normalised(target)
    if answer == INVALID or not wanted:
        return float(answer == target != INVALID)
    if _normalised(text) == wanted:
        return 1.0
    if _PLAIN_NUMBER.fullmatch(wanted):
        given, number = read_number(answer), read_number(wanted)
        return float(given is not None and number is not None and round(float(given), 2) == round(float(number), 2))
    said = read_final(text, lambda stated: {_sentences(stated)[0]}, lambda prose: {_sentences(prose)[-1]}) or ""
    if REFUSAL.search(said) or _HEDGE.search(_normalised(said).replace(wanted, "")):
        return 0.0
    if re.fullmatch("[a-z]", wanted):
        return float({letter.lower() for letter in _LONE_LETTER.findall(said)} == {wanted})
    return float(bool(re.search(rf"(?<![\w.]){re.escape(wanted)}(?!\w|\.\d)", _normalised(said))))


def _letter_lists(text: str) -> set[str | None]:
    text = " ".join(_DECORATION.sub(" ", text).split()).rstrip(". ")
    if re.fullmatch(r"[A-H]{1,8}|[A-Z]|[a-z](?:[ ,;>-]+[a-z])+", text):  # BAC or b, a, c counts only by itself.
        return {", ".join(re.findall("[A-Z]", text.upper()))}
    lists: set[str | None] = {", ".join(re.findall(_LETTER, found)) for found in _LETTERS.findall(text)}
    rest = _LETTERS.sub("#", text)
    is_doubted = REFUSAL.search(text) or re.search(rf"(?!I |A [a-z]){_LETTER}|(?:\bnot|n't)[^.,;]*#", rest)
    return lists | {None} if lists and is_doubted else lists


def _edit_distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for index, letter in enumerate(first, 1):
        above, row = row, [index]
        for column, other in enumerate(second):
            row.append(min(above[column] + (letter != other), above[column + 1] + 1, row[column] + 1))
    return row[-1]


def _normalised(text: str) -> str:
    return " ".join(plain(text).lower().split()).rstrip(". ")


def _sentences(text: str) -> list[str]:
    return SENTENCE_END.split(text.strip())
