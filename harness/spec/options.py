"""Options that come with their letters, and what a target says about options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

YES_AND_NO = {"true": "yes", "false": "no"}

_LETTER = re.compile(r"([A-Za-z])[.)]?|\(([A-Za-z])\)")
_BARE_NUMBER = re.compile(r"[0-9]{1,2}(\.0)?")
_LABELS = (r"\({}\)[.:]?", r"\[{}\]", r"{}\)", r"{}\.", r"{}:")
_WAYS = {"text": "an option's text", "index": "an index", "index_from_1": "an index from 1", "letter": "a letter"}


def without_letters(options: Sequence[str]) -> list[str]:
    """["A. red", "B. blue"] as ["red", "blue"]. An empty option stays empty."""
    labels = (rf"\s*(?:{'|'.join(_LABELS).replace('{}', letter)})\s*" for letter in ascii_uppercase)
    found = [re.match(label, option, re.IGNORECASE) for label, option in zip(labels, options, strict=False)]
    if not all(label or not option for label, option in zip(found, options, strict=True)):
        raise ValueError(f"Expected options that start with A, B, C in order, not {list(options)}.")
    return [option[label.end() :].strip() if label else "" for label, option in zip(found, options, strict=True)]


def split_question(text: str) -> tuple[str, list[str]]:
    """What comes before a question's lettered options, and the options. Labels that start lines are tried first."""
    for before in (r"(?m:^)[ \t]*", r"(?<!\S)"):
        for label in (*_LABELS, *(f"(?i:{each})" for each in _LABELS)):
            found = [list(re.finditer(before + label.format(letter), text)) for letter in ascii_uppercase]
            labels = found[: next((index for index, each in enumerate(found) if not each), len(found))]
            if len(labels) < 2:
                continue
            marks = [each[0] for each in labels]
            if any(each[1:] for each in labels) or marks != sorted(marks, key=re.Match.start):
                raise ValueError(f"The letters repeat or are out of order in {text!r}. Put each option on a line.")
            if any(later.start() > marks[-1].start() for each in found[len(labels) + 1 :][:1] for later in each):
                raise ValueError(f"The letters skip {ascii_uppercase[len(labels)]} in {text!r}. Correct them.")
            ends = [*(mark.start() for mark in marks[1:]), len(text)]
            options = [text[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
            # A line after the last option is an instruction, such as "Answer with a letter."
            return text[: marks[0].start()].strip(), [*options[:-1], options[-1].partition("\n")[0].strip()]
    raise ValueError(f"Expected options such as (A) red (B) blue in {text!r}.")


def bare_number(target: str) -> int | None:
    return int(float(target)) if _BARE_NUMBER.fullmatch(target) else None


def by_text(target: str, options: Sequence[str]) -> list[int]:
    wordings = [option.strip() for option in options]
    folded = [wording.casefold() for wording in wordings]
    for wanted, among in ((target, wordings), (target.casefold(), folded), (YES_AND_NO.get(target.lower()), folded)):
        if found := [index for index, each in enumerate(among) if each == wanted]:
            return found
    return []


def target_index(target: str, options: Sequence[str], way: str | None, written: Sequence[str] = ()) -> int:
    """The one option that `target` can mean. `written` are the options with their letters, if they came so."""
    number, letter = bare_number(target), _LETTER.fullmatch(target)
    by_way = {
        "text": by_text(target, options) or by_text(target, written),
        "index": [] if number is None else [number],
        "index_from_1": [number - 1] if number and way else [],
        "letter": [ascii_uppercase.index((letter[1] or letter[2]).upper())] if letter else [],
    }
    readings: dict[int, str] = {}
    for each in [way] if way else by_way:
        readings = {index: _WAYS[each] for index in by_way[each] if index < len(options)} | readings
    if len(readings) == 1:
        return next(iter(readings))
    if readings:
        meanings = (f"({ascii_uppercase[index]}) as {how}" for index, how in reversed(readings.items()))
        cure = "Say which, as in choices: {target: index}." if len(set(readings.values())) > 1 else "Give its letter."
        raise ValueError(f"The target {target!r} means {' and '.join(meanings)}. {cure}")
    expected = f"{_WAYS[way]} for" if way else "a 0-based index, a letter or the text of any of"
    cure = " If they count from 1, add choices: {target: index_from_1}." if number == len(options) and not way else ""
    raise ValueError(f"The target {target!r} is not {expected} {list(options)}.{cure}")
