"""The options of a question: removing their labels, and finding the option that a target means."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product, takewhile
from string import ascii_uppercase
from typing import NamedTuple

_YES_AND_NO = {"true": "yes", "false": "no"}

LABEL_WORDS = "option|choice|caption|sentence|statement|description"
"""Words that data sets put before a label, as in "Caption A:"."""

_LETTER = re.compile(r"([A-Za-z])[.)]?|\(([A-Za-z])\)")
_BARE_NUMBER = re.compile(r"[0-9]{1,2}(\.0)?")
_LABELS = (
    r"\({}\)[.:]?",
    r"\[{}\]",
    r"{}\)",
    r"{}\.",
    r"{}:",
    r"{} ?[\uff0e\uff1a\uff09\u3001]",
    r"\uff08{}\uff09",
    r"{} [-\u2013] ",
)
_NUMBERS = [str(number) for number in range(len(ascii_uppercase) + 1)]
_WORD = rf"(?i:{LABEL_WORDS}|answer|image|video|clip|选项)"
_WAYS = {"text": "an option's text", "index": "an index", "index_from_1": "an index from 1", "letter": "a letter"}
_ANY_LABEL = "|".join(_LABELS)
_ONLY_OPTION = re.compile(rf"^[ \t]*(?:{_WORD} ?)?(?:{_ANY_LABEL.replace('{}', 'A')})[ \t]*(\S.*)", re.MULTILINE)
_LATER_LABEL = re.compile(rf"(?<!\w)(?:{_ANY_LABEL.replace('{}', '[B-H]')})|^\W*[B-H]\b", re.IGNORECASE | re.MULTILINE)
_MEDIA_MARK = re.compile("<(?:image|video)>")
_ARTICLES = {"a", "an", "the"}
_CHANGES_MEANING = re.compile(
    r"\b(?:no|not|never|without|neither|nor|or|and|then|but|than|before|after|while|from|to|away|once|twice|times)\b"
    r"|n['\u2019]t\b|[,;\d]"
)


class SplitQuestion(NamedTuple):
    """The parts of a text that holds a question and its options."""

    stem: str
    options: tuple[str, ...]
    after_options: str
    """The lines below the last option, such as "Answer with a letter."."""


def without_letters(options: Sequence[str]) -> list[str]:
    """Remove the labels of options: ["A. red", "B. blue"] gives ["red", "blue"]. An empty option stays empty."""
    for names in (ascii_uppercase, _NUMBERS[1:], _NUMBERS):
        labels = (rf"\s*(?:{_WORD} ?)?(?:{'|'.join(_label(style, name) for style in _LABELS)})\s*" for name in names)
        found = [re.match(label, option, re.IGNORECASE) for label, option in zip(labels, options, strict=False)]
        if all(label or not option for label, option in zip(found, options, strict=True)):
            return [
                option[label.end() :].strip() if label else "" for label, option in zip(found, options, strict=True)
            ]
    raise ValueError(f"Expected options that start with A, B, C or 1, 2, 3 in order, not {list(options)}.")


def split_question(text: str) -> SplitQuestion:
    """Split a question's text at its labelled options.

    Letters are tried before numbers, which may list statements in the question. Labels that start lines come first.
    """
    starts = (r"(?m:^)[ \t]*(?:[-*\u2022] )?", r"(?:(?<!\S)|(?<=选项))")
    for names, before, case, style in product((ascii_uppercase, _NUMBERS[1:]), starts, ("", "(?i)"), _LABELS):
        pattern = partial(_label, case + before + style)
        if names[0] == "1" and re.search(pattern("0"), text):
            names = _NUMBERS
        labels = list(takewhile(bool, (list(re.finditer(pattern(name), text)) for name in names)))
        if len(labels) < 2:
            continue
        marks, kind = [matches[0] for matches in labels], "letters" if names[0] == "A" else "numbers"
        if any(matches[1:] for matches in labels) or marks != sorted(marks, key=re.Match.start):
            raise ValueError(f"The {kind} repeat or are out of order in {text!r}. Put each option on a line.")
        if any(re.compile(pattern(name)).search(text, marks[-1].end()) for name in names[len(labels) + 1 :][:1]):
            raise ValueError(f"The {kind} skip {names[len(labels)]} in {text!r}. Correct them.")
        stem_end, *ends = *_label_starts(text, marks), len(text)
        *others, rest = (text[mark.end() : end] for mark, end in zip(marks, ends, strict=True))
        are_below_labels = any(re.match(r"[ \t\r]*\n\s*\S", option) for option in others)
        last, _, after = (rest.lstrip() if are_below_labels else rest).partition("\n")
        return SplitQuestion(text[:stem_end].strip(), tuple(map(str.strip, [*others, last])), after.strip())
    # Any sign of a second label means that the options are badly written, not that there is one.
    if len(only := list(_ONLY_OPTION.finditer(text))) == 1 and not _LATER_LABEL.search(text, only[0].start()):
        return SplitQuestion(text[: only[0].start()].strip(), (only[0][1].strip(),), text[only[0].end() :].strip())
    raise ValueError(f"Expected options such as (A) red (B) blue in {text!r}.")


def numbers_shown(options: Sequence[str], prompt: str) -> Sequence[str]:
    """Give the number that the prompt puts before each option, or nothing if it doesn't number them."""
    for numbers in (_NUMBERS[1 : len(options) + 1], _NUMBERS[: len(options)]):
        shown = (
            rf"(?<![\w.]){number} ?[^\w\s,]+\s*{re.escape(text.strip())}"
            for number, text in zip(numbers, options, strict=False)
        )
        # The plain test comes first, since compiling a pattern for each question is slow.
        has_numbers = all(re.search(rf"(?<![\w.]){number} ?[^\w\s,]", prompt) for number in numbers)
        if prompt and has_numbers and all(re.search(pattern, prompt) for pattern in shown):
            return numbers
    return ()


def bare_number(target: str) -> int | None:
    """Read a target such as "2" or "2.0" as a number. Any other gives None."""
    return int(float(target)) if _BARE_NUMBER.fullmatch(target) else None


def by_text(target: str, options: Sequence[str]) -> list[int]:
    """Find the options whose text is `target`. Failing that, ignore case, and then read true as "yes"."""
    texts = [option.strip() for option in options]
    folded = [text.casefold() for text in texts]
    for wanted, among in ((target, texts), (target.casefold(), folded), (_YES_AND_NO.get(target.lower()), folded)):
        if found := [index for index, text in enumerate(among) if text == wanted]:
            return found
    return []


def target_options(target: str, options: Sequence[str], way: str | None, written: Sequence[str] = ()) -> list[int]:
    """Find the one option that `target` can mean, followed by any that repeat its text. Or raise `ValueError`.

    `way` is the task's `choices.target`. `written` are the options with their labels, if the data has them so.
    """
    number, letter = bare_number(target), _LETTER.fullmatch(target)
    by_way = {
        "text": by_text(target, options) or by_text(target, written) or _by_label_and_text(target, options),
        "index": [] if number is None else [number],
        "index_from_1": [number - 1] if number and way else [],
        "letter": [ascii_uppercase.index((letter[1] or letter[2]).upper())] if letter else [],
    }
    readings: dict[int, str] = {}
    for candidate in [way] if way else by_way:
        readings = {index: _WAYS[candidate] for index in by_way[candidate] if index < len(options)} | readings
    if not readings and way in (None, "text"):
        readings = dict.fromkeys(_by_fewer_words(target, options), _WAYS["text"])
    if readings and readings.keys() <= set(same := _with_repeats(min(readings), options, not target)):
        return same
    if readings:
        meanings = (f"({ascii_uppercase[index]}) as {how}" for index, how in reversed(readings.items()))
        hint = "Say which, as in choices: {target: index}." if len(set(readings.values())) > 1 else "Give its letter."
        raise ValueError(f"The target {target!r} means {' and '.join(meanings)}. {hint}")
    expected = f"{_WAYS[way]} for" if way else "a 0-based index, a letter or the text of any of"
    hint = " If they count from 1, add choices: {target: index_from_1}." if number == len(options) and not way else ""
    raise ValueError(f"The target {target!r} is not {expected} {list(options)}.{hint}")


def oddities(options: Sequence[str], accepted: Sequence[int]) -> Iterator[str]:
    """Say what is odd about a question's options, and how it is read. No text is quoted, so that rows add up."""
    if len(options) == 1:
        yield "There is only one option. The question is asked as written, and any choice is right."
    if not all(map(str.strip, options)):
        kind = "An option" if all(options[index].strip() for index in accepted) else "The right option"
        yield f"{kind} is empty. The question is asked as written."
    elif len(set(map(str.strip, options))) < len(options):
        repeated = {index for index in range(len(options)) if _with_repeats(index, options)[1:]}
        if repeated.intersection(accepted):
            yield "The right option is there twice. Either is accepted."
        elif repeated:
            yield "A wrong option is there twice. The question is asked as written."


def reworded_option(target: str, options: Sequence[str], written: Sequence[str] = ()) -> str | None:
    """Give the option that `target_options` takes for `target` only because it says the same in fewer words."""
    is_exact = by_text(target, options) or by_text(target, written) or _by_label_and_text(target, options)
    found = [] if is_exact else _by_fewer_words(target, options)
    return options[found[0]] if found else None


def _with_repeats(index: int, options: Sequence[str], even_if_empty: bool = False) -> list[int]:
    """An option, and the others with its text. Options that are pictures differ though their texts don't."""
    text = options[index].strip()
    if _MEDIA_MARK.search(text) or not (text or even_if_empty):
        return [index]
    return [index, *(other for other, option in enumerate(options) if option.strip() == text and other != index)]


def _by_fewer_words(target: str, options: Sequence[str]) -> list[int]:
    """Options that were edited after the target was copied: "Catching the drone" for "Catching a flying drone".

    The option has two words or more, all in the target in order, and both start alike. The target doesn't deny, join,
    order, compare or count things.
    """

    def words(text: str) -> list[str]:
        return [word for word in (word.rstrip(".") for word in text.casefold().split()) if word not in _ARTICLES]

    def is_in_target(own: Sequence[str]) -> bool:
        rest = iter(words(target))
        return len(own) > 1 and all(word in rest for word in own)

    if _CHANGES_MEANING.search(target.casefold()):
        return []
    found = [index for index, option in enumerate(options) if is_in_target(words(option))]
    return found if all(words(options[index])[0] == words(target)[0] for index in found) else []


def _label_starts(text: str, marks: Sequence[re.Match[str]]) -> list[int]:
    """Where each label starts: at the word before it, as in "Caption A:", if all have the same one."""
    leads = [text[: mark.start()].rpartition("\n")[2] for mark in marks]
    words = {lead.strip() for lead in leads}
    if len(words) > 1:
        words = {(lead.split() or [""])[-1] for lead in leads}
        if len(words) > 1 and all(re.fullmatch(_WORD, lead.strip()) for lead in leads):
            raise ValueError(f"The labels start with different words in {text!r}. Use the same one for each.")
        if len(words) > 1 or not (word := min(words)).istitle():
            return [mark.start() for mark in marks]
        if not re.fullmatch(_WORD, word):
            raise ValueError(
                f"{word!r} may be part of each label or of each option in {text!r}. Put each option on a line."
            )
    return [text.rindex(min(words), 0, mark.start()) for mark in marks]


def _label(style: str, name: str) -> str:
    """The pattern of one label. "1.5" and "1:30" start with none."""
    return style.replace("{}", name) + (r"(?<![.:](?=\d))" if name.isdigit() else "")


def _by_label_and_text(target: str, options: Sequence[str]) -> list[int]:
    """A target that is an option's whole line, such as "Option 2: blue"."""
    found = []
    for index in (index for index, option in enumerate(options) if option and target.endswith(option.strip())):
        with suppress(ValueError):
            if without_letters([*[""] * index, target])[index] == options[index].strip():
                found.append(index)
    return found
