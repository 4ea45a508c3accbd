"""The ways in which a piece of text names the options of a question. Each gives a set of letters, empty for none."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

_DECORATION = " \t\r\n*_`$\"'()[]{}<>:,;!\u201c\u201d\u2018\u2019\u3002\uff08\uff09"
_FIRST_LETTER = re.compile(r"(?:[\W_]|option\b|choice\b){0,12}([a-z])(?![^\W_]|['\u2019.-]\w)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"[ *-]{0,4}(?:Option )?\(?([A-Z])[.):]")
_ANOTHER_LETTER = re.compile(
    r"[\W_]{0,6}?(?:or|and|[/&|])[\W_]{0,6}(?:(?:[Oo]ption|maybe|perhaps) \W?)?[A-HJ-Zb-h](?![^\W_])"
    r"|[\W_]{0,6}?,\W{0,4}[A-H]\W{0,3}(?:$|,|or |and )|\) [^.()]{1,40} \(?B\) .*\bC\) "
)
_RULED_OUT = re.compile(r"[)*]{0,3} (?:\w+ ){0,2}?(?:(?:is|was) (?:not|wrong|incorrect|empty)\b|isn['\u2019]t)")
_LETTER = re.compile(r"\(([a-z])\)|(?<![\w'\u2019.-])([A-Z])(?![\w'\u2019#+-]|\.\w)")
_NOUN_PHRASE = re.compile(r" +(?!(?:is|was|because|since|as|or|and|seems|looks|would|should|must)\b)\w")
_IDIOM = re.compile(
    r"^right,|\b(?:right (?:answer|option|choice|now|away)"
    r"|(?:all|you(?:['\u2019]| a)re) right|(?:step|frame) \d+"
    r"|middle of the (?:video|clip)|^\d\. [A-Z]\w*)\b",
    re.IGNORECASE,
)
# Only the first denial between two commas is tried, or a reply that repeats one would take quadratic time.
_REASON = re.compile(
    r"(?<=\w)\W* (?:because|since)\b.*|^(?:[^,]*+,)*?(?>[^,]*?(?:\bnot|n['\u2019]t)\b)[^,]*,? but\b", re.IGNORECASE
)
_NOT_AN_ANSWER = re.compile(
    r"\b(?:not?|cannot|never|neither|nor|unable|impossible|unclear|whether|if|than|wrong|incorrect|empty|nothing"
    r"|almost|from|next to|beside"
    r"|start(?:s|ed|ing)?|beg[aiu]n\w*|initial(?:ly)?|original(?:ly)?|at first)\b|n['\u2019]t\b|\?"
    r"|^(?-i:based|determined|derived)\b",
    re.IGNORECASE,
)


class Options:
    def __init__(self, choices: Sequence[str]) -> None:
        self._choices = dict(zip(ascii_uppercase, choices, strict=False))
        self.letters = set(self._choices)
        texts = {_normal(choice): letter for letter, choice in self._choices.items()}
        # Longest first, so that "dark blue" isn't read as "blue". A lone letter is a label, not a text.
        self._texts = sorted(
            ((text, letter) for text, letter in texts.items() if not re.fullmatch("[a-z]?", text)),
            key=lambda pair: -len(pair[0]),
        )
        phrases = "|".join("(" + r"\s+".join(map(re.escape, text.split())) + ")" for text, _ in self._texts)
        self._quote = re.compile(
            rf"(?<![\w.-])(?<!\d[,:])(?:{phrases or '(?!)'})(?:most)?(?!\w|[.,:]\d)", re.IGNORECASE
        )

    def whole(self, text: str) -> set[str]:
        """The text is one letter or one option, and nothing else."""
        bare = _normal(text).upper()
        if bare in self.letters:
            return {bare}
        for tidy in (str.strip, _normal):
            if named := {letter for letter, choice in self._choices.items() if tidy(choice) == tidy(text) != ""}:
                return named
        return {bare} if len(bare) == 1 and bare.isalpha() else set()

    def leading(self, text: str, is_announced: bool) -> set[str]:
        """The text starts with an option and a pause, or with a letter. Unannounced, that needs the look of a label."""
        text = _IDIOM.sub("_idiom_", text)
        start = text.lstrip(_DECORATION)
        quote = self._quote.match(start)
        if quote and (re.match(r"\W*?[.,!]", start[quote.end() :]) or re.match(r"[A-Za-z]\W", quote[0])):
            return self.asserted(text) if re.match(r"\W* or ", start[quote.end() :]) else {self._letter_of(quote)}
        first = _FIRST_LETTER.match(text)
        if first is None or _RULED_OUT.match(text, first.end()):
            return set()
        letter, rest = first[1].upper(), text[first.end() :]
        if _ANOTHER_LETTER.match(rest):
            return set(ascii_uppercase)
        if _is_word(first[1], rest, starts_sentence=True):
            return self.whole(rest) & {letter}  # "A Left"
        return {letter} if is_announced or re.match(r"[.):*\]]", rest) else set()

    def asserted(self, sentence: str) -> set[str]:
        """What a sentence names, unless it denies, doubts, asks, or tells how things began."""
        rest = _REASON.sub("", self._mask(_IDIOM.sub("_idiom_", sentence)))
        named = self.letters.intersection(re.findall(r"_option([A-Z])_", rest))  # A reply may write one itself.
        for found in _LETTER.finditer(rest):
            letter = found[1] or found[2]
            starts_sentence = rest[: found.start()].rstrip(" *\"'")[-1:] in ("", ":", "-")
            if letter.upper() in self.letters and not _is_word(
                letter, rest[found.end(found.lastindex or 0) :], starts_sentence
            ):
                named.add(letter.upper())
        has_other_numbers = any(self._choices[letter].isdigit() for letter in named) and re.search(r"\d", rest)
        return set() if has_other_numbers or _NOT_AN_ANSWER.search(rest) else named

    def _mask(self, text: str) -> str:
        """An option's own words, such as "from the left", say nothing about the sentence."""

        def mask(quote: re.Match[str]) -> str:
            is_determiner = quote[0].lower() == "no" and _NOUN_PHRASE.match(text, quote.end())
            return quote[0] if is_determiner else f"_option{self._letter_of(quote)}_"

        return self._quote.sub(mask, text)

    def _letter_of(self, quote: re.Match[str]) -> str:
        return self._texts[(quote.lastindex or 1) - 1][1]


def is_list(text: str) -> bool:
    """Whether the lines go through several options, each under its label."""
    return len({item[1] for line in text.splitlines() if (item := _LIST_ITEM.match(line))}) > 1


def starts_list(text: str) -> bool:
    first = _LIST_ITEM.match(text.lstrip())
    return first is not None and first[1] == "A" and is_list(text)


def _normal(text: str) -> str:
    return " ".join(text.lstrip(_DECORATION).rstrip(_DECORATION + ".").lower().split())  # ".5" is not 5.


def _is_word(letter: str, rest: str, starts_sentence: bool) -> bool:
    """Whether a lone letter is the article or the pronoun."""
    return (letter in "aiI" or (letter == "A" and starts_sentence)) and bool(_NOUN_PHRASE.match(rest))
