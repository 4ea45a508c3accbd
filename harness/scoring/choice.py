"""Reading which option a reply settles on. A reply that settles on none, or on several, gives None: never a guess."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from harness.api.messages import without_thinking

READ_CHARACTERS = 20_000
"""Only this much of the end of a reply is read."""

_STATEMENT = re.compile(
    r"""
      \\(?:boxed|fbox)\s{0,3}\{(?P<boxed>(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,300}\}){0,300}\}){0,300})\}
    | <answer>(?P<tagged>.{0,300}?)</answer>
    | <\|begin_of_box\|>(?P<fenced>.{0,300}?)<\|end_of_box\|>
    | (?: \b(?:answer|(?:correct|right|best|final|my)\ (?:option|choice))\b[*_"'\ ]{0,4}
          (?:[:=\uff1a]|(?:is|would\ be|must\ be|should\ be)\b:?|-\ )
        | \bI(?:'ll|'d|\ will|\ would)?\ (?:choose|select|pick|go\ with)\b:?
      )[\s*_]{0,8}(?=(?P<said>[^\n]{0,300}))
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_MARKUP = re.compile(r"<\|\w{1,30}\|>|</?option>|\\(?:text|math)[a-z]{0,4}\b|\\[()\[\]]|\\[ ,;]", re.IGNORECASE)
_DECORATION = " \t\r\n*_`$\"'()[]{}<>.:,;!\u201c\u201d\u2018\u2019\u3002\uff08\uff09"
_LEADING_LETTER = re.compile(r"(?:[\W_]|option\b|choice\b){0,12}([a-z])(?![^\W_]|['\u2019.-]\w)", re.IGNORECASE)
_ALTERNATIVE = re.compile(
    r"[\W_]{0,6}?(?:(?:or|and|/|&)[\W_]{0,6}(?:[Oo]ption \W?)?[A-HJ-Z](?![^\W_])|,\W{0,4}[B-H]\W{0,3}(?:$|,|or |and ))"
)
_LABEL = re.compile(
    r"\(([A-Za-z])\)|[\[$]([A-Z])[\]$]|\*\*([A-Z])[.):]?\*\*|^[ *-]{0,4}([A-Z])(?:[.):](?!\w)| *$)"
    r"|\b(?i:option|choice) ([A-Z])\b",
    re.MULTILINE,
)
_CAPITAL = re.compile(r"(?<![\w'\u2019.-])([A-Z])(?![\w'\u2019#+-]|\.\w)")
_LOWER_CASE_WORD = re.compile(r" +(?!(?:is|was|because|since|as|or|and|seems|looks|would|should|must)\b)[a-z0-9]")
_ASIDE_OR_DOUBT = re.compile(
    r"(?:\b(?:not|cannot|never|neither|nor|unable|impossible|unclear|whether|if|than|since|because)\b|n['\u2019]t\b)"
    r"(?:(?!\bbut\b|\bso\b)[^.,;:!?\n])*\Z",
    re.IGNORECASE,
)
_RULED_OUT = re.compile(
    r"[)*]{0,3} (?:\w+ ){0,2}?(?:(?:is|was) (?:not|wrong|incorrect|empty)\b|isn['\u2019]t)", re.IGNORECASE
)
_IDIOM = re.compile(r"\b(?:right (?:answer|option|choice|now|away)|all right|no(?= +[a-z]))\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CONCLUSION = re.compile(r"\b(?:therefore|thus|hence|so|finally|in conclusion|(?:at|in) the end|ends? up)\b", re.I)


def read_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The letter of the option that `reply` settles on.

    The last explicit answer decides. Without one, the reply must point to a single option.
    """
    options = _Options(choices)
    text = without_thinking(reply)[-READ_CHARACTERS:]
    named = options.whole(_MARKUP.sub("", text))
    for statement in reversed(list(_STATEMENT.finditer(text))):
        content = _MARKUP.sub("", statement[statement.lastgroup or 0])
        named = named or options.stated(content, is_sentence=statement.lastgroup == "said")
    named = named or options.implied(_MARKUP.sub("", text))
    return named.pop() if len(named) == 1 and named <= set(options.letters) else None


@dataclass(frozen=True)
class _Options:
    """Each reading gives the set of letters that a piece of text names: empty if it is silent."""

    choices: Sequence[str]

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.choices)]

    def whole(self, text: str) -> set[str]:
        """The text is one letter or one option, and nothing else."""
        bare = _bare(text)
        if len(bare) == 1 and bare.upper() in self.letters:
            return {bare.upper()}
        for tidy in (str.strip, _normal):
            if named := {letter for letter, choice in self._lettered() if tidy(text) and tidy(choice) == tidy(text)}:
                return named
        return {bare.upper()} if len(bare) == 1 and bare.isalpha() else set()

    def stated(self, text: str, is_sentence: bool) -> set[str]:
        """The text follows "Answer:", or stands in a box."""
        if named := self.whole(text):
            return named
        leading = _LEADING_LETTER.match(text)
        if leading and not _is_word(text, leading.start(1), starts_sentence=True):
            return set(ascii_uppercase) if _ALTERNATIVE.match(text, leading.end()) else {leading[1].upper()}
        sentence = _SENTENCE_END.split(text, maxsplit=1)[0] if is_sentence else text
        clause = re.split(r",? (?:because|since|as|which|while)\b", sentence, maxsplit=1)[0]
        # "The answer is based on where the left cup went" talks about the answer without giving one.
        is_aside = re.match(r"\W*(?:based|determined|derived|found|given|consistent|supported)\b", clause)
        return set() if is_aside else self.whole(clause) or self._mentioned(clause)

    def implied(self, text: str) -> set[str]:
        """No answer is announced. Where several options come up, only a conclusion or a bare first line decides."""
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip(_DECORATION)]
        named = self._mentioned(text)
        if not sentences:
            return named
        if _CONCLUSION.search(sentences[-1]) and (concluded := self._mentioned(sentences[-1])):
            return concluded
        alone = [self.whole(sentence) & set(self.letters) for sentence in sentences]
        if len(standing := set().union(*alone)) == 1 and (alone[0] or alone[-1]):
            return standing
        return named

    def _mentioned(self, text: str) -> set[str]:
        """The clearest kind of mention that the text has: labels, else bare capitals and options' texts together."""
        labels = [(found[found.lastindex or 0].upper(), found) for found in _LABEL.finditer(text)]
        if named := self._asserted(labels, text):
            return named
        quoted = list(self._quoted(text))
        capitals = [
            (found[1], found)
            for found in _CAPITAL.finditer(text)
            if not _is_word(text, found.start(), _starts_sentence(text, found.start()))
            and not any(quote.start() <= found.start() < quote.end() for _, quote in quoted)
        ]
        return self._asserted(capitals + quoted, text)

    def _quoted(self, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        letters = {_normal(choice): letter for letter, choice in self._lettered() if _normal(choice)}
        longest_first = sorted(letters.keys() - set("abcdefghijklmnopqrstuvwxyz"), key=len, reverse=True)
        phrases = "|".join("(" + r"\s+".join(map(re.escape, phrase.split())) + ")" for phrase in longest_first)
        idioms = [idiom.span() for idiom in _IDIOM.finditer(text)]
        pattern = rf"(?<![\w.-])(?<!\d[,:])(?:{phrases})(?:most)?(?!\w|[.,:]\d)"
        for found in re.finditer(pattern, text, re.IGNORECASE) if phrases else ():
            if not any(start <= found.start() and found.end() <= end for start, end in idioms):
                yield letters[longest_first[(found.lastindex or 1) - 1]], found

    def _asserted(self, mentions: Sequence[tuple[str, re.Match[str]]], text: str) -> set[str]:
        return {
            letter
            for letter, found in mentions
            if letter in self.letters
            and not _ASIDE_OR_DOUBT.search(text[max(0, found.start() - 80) : found.start()])
            and not _RULED_OUT.match(text, found.end())
        }

    def _lettered(self) -> Iterator[tuple[str, str]]:
        return zip(self.letters, self.choices, strict=True)


def _bare(text: str) -> str:
    return text.lstrip(_DECORATION.replace(".", "")).rstrip(_DECORATION)  # ".5" is not 5.


def _normal(text: str) -> str:
    return " ".join(_bare(text).lower().split())


def _starts_sentence(text: str, position: int) -> bool:
    return text[max(0, position - 8) : position].rstrip(" *\"'")[-1:] in ("", ".", "!", "?", ":", "\n", "-")


def _is_word(text: str, position: int, starts_sentence: bool) -> bool:
    """Whether the lone letter at `position` is the article or the pronoun."""
    letter = text[position]
    if letter == "a":
        return bool(re.match(r" +(?!because|since)\w", text[position + 1 : position + 12]))
    may_be_word = letter in "Ii" or (letter == "A" and starts_sentence)
    return may_be_word and bool(_LOWER_CASE_WORD.match(text, position + 1))
