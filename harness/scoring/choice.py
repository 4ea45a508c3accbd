"""Reading which option a reply settles on. A reply that settles on none, or on several, gives None: never a guess."""

import re
from collections.abc import Sequence

from harness.api.messages import without_thinking
from harness.scoring.mentions import Options, is_list, starts_list

READ_CHARACTERS = 20_000
"""Only this much of the end of a reply is read."""

_STATEMENT = re.compile(
    r"""
      \\(?:boxed|fbox)\s{0,3}\{(?P<boxed>(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,300}\}){0,300}\}){0,300})\}
    | <answer>(?P<tagged>.{0,300}?)</answer>
    | <\|begin_of_box\|>(?P<fenced>.{0,300}?)<\|end_of_box\|>
    | (?: (?<![a-z])(?:answer|(?:correct|right|best|final|my)\ (?:option|choice))\b[*_"'\ ]{0,4}
          (?:[:=\uff1a]|(?:is|would\ be|must\ be|should\ be)\b:?|-\ )
        | \bI(?:'ll|'d|\ will|\ would)?\ (?:choose|select|pick|go\ with)\b:?
      )[\s*_]{0,8}(?=(?P<said>.{0,400}))
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_MARKUP = re.compile(
    r"<tracks\b[^>]{0,9999}>[^<]{0,200}</tracks>"
    r"|<\|\w{1,30}\|>|</?option>|\\(?:text|math)[a-z]{0,4}\b|\\[()\[\]]|\\[ ,;]",
    re.IGNORECASE,
)
_NOT_MEANT = re.compile(
    r"(?:\bif (?:the )?|(?:\b(?:whether|not|cannot|doubt)\b|n['\u2019]t\b)[^.!?\n,;:]*"
    r"|\b(?:wrong|incorrect|other|each|possible|previous|earlier|initial)\W+)\Z",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(r"\b(?:if|unless|otherwise|suppose)\b[^.!?\n]*\Z", re.IGNORECASE)
_AFTER_ANOTHER_BOX = re.compile(r"\\boxed\{\w\}[ $]{0,6}(?:or|and|[/,])?[ $]{0,6}\Z")
_RETRACTION = re.compile(r"\b(?:wait|actually|on second thought|correction)\b[\W_]*", re.IGNORECASE)
_REFUSAL = re.compile(r"\b(?:sorry|unable|impossible|cannot|can['\u2019]t|lost track)\b", re.IGNORECASE)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CONCLUSION = re.compile(
    r"(?:^\W*so|\b(?:therefore|thus|hence|finally|in conclusion|(?:at|in) the end|ends? up))\b", re.IGNORECASE
)


def read_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The letter of the option that `reply` settles on.

    The last explicit answer decides. Without one, the reply must open or close on a single option.
    """
    options = Options(choices)
    text = without_thinking(reply)[-READ_CHARACTERS:]
    plain = _MARKUP.sub("", text)
    named = options.whole(plain) or _last_stated(text, options)
    named = _implied(plain, options) if named is None else named
    return named.pop() if len(named) == 1 and named <= options.letters else None


def _last_stated(text: str, options: Options) -> set[str] | None:
    """None if the reply announces no answer. A box or a final answer decides even if it names no option."""
    conditional: set[str] = set()  # "If I must guess, the answer is B" counts only where nothing firmer is said.
    for statement in reversed(list(_STATEMENT.finditer(text))):
        content = _MARKUP.sub("", statement[statement.lastgroup or 0])
        before = text[max(0, statement.start() - 200) : statement.start()]
        if statement.lastgroup != "said":
            if not any(map(str.isalnum, content)):  # It echoes the format.
                continue
            return set() if _AFTER_ANOTHER_BOX.search(before) else _opening(content, options, is_announced=True)
        if _NOT_MEANT.search(before):
            continue
        named = _opening(content, options, is_announced=True)
        if _CONDITIONAL.search(before):
            conditional |= named
            continue
        if named:
            *kept, afterthought = _RETRACTION.split(_MARKUP.sub("", text[statement.end() :]))
            return (_implied(afterthought, options) or named) if kept else named
        if before.lower().endswith("final ") and ":" in statement[0] and "\n" not in statement[0]:
            return named
    return conditional or None


def _opening(text: str, options: Options, is_announced: bool) -> set[str]:
    """What the text starts by naming, unless it goes through the options as a list."""
    line = text.strip().partition("\n")[0]
    sentence = SENTENCE_END.split(line, maxsplit=1)[0]
    if starts_list(text):
        return set()
    named = options.whole(line) or options.leading(line, is_announced) or options.whole(sentence)
    return named or (options.asserted(sentence) if is_announced else set())


def _implied(text: str, options: Options) -> set[str]:
    """A conclusion decides. Failing that, the opening or the last sentence does, if nothing says otherwise."""
    *earlier, last = [sentence for sentence in SENTENCE_END.split(text) if any(map(str.isalnum, sentence))] or [""]
    closing = options.asserted(last)
    stands_alone = len(last.strip("*$. ")) == 1 or (options.whole(last) and not is_list(text))
    opening = _opening(text, options, is_announced=False)
    if closing and (stands_alone or _CONCLUSION.search(last)):
        return closing | opening
    if opening or is_list(text) or _REFUSAL.search(text):
        return opening
    return closing.union(*map(options.asserted, earlier)) if closing else set()
