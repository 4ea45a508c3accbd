"""Finding the actions in a reply. Decoration is ignored, and anything ambiguous is refused.

No part of a refused reply is played. Thinking (`<think>`) is removed first.

- Case, Markdown, quotes, brackets, arrows and "then" are ignored. JSON and one action a line are read too.
- A remark in parentheses is ignored if it gives points, `(+3)`, a colour or shape, `(red star)`, or a purpose,
  `(to test B)`. Any other remark, such as `(until the wall)`, is refused.
- Of several `ACTIONS:` or `Final answer:` labels, the last counts. An echo of the format isn't an answer.
- `Answer:`, `Sequence:`, `Moves:`, `Action:` and LaTeX boxes count too. They must agree with each other and with an
  earlier `ACTIONS:`, or the reply is `unparsed`. `Next action:` after `ACTIONS:` is ignored.
- Several `Action:` labels or boxes with one action each are joined. They are refused if words come between them.
- A reply that is nothing but a sequence is played. Actions that appear only in prose are `unparsed`.
- A list that is only mentioned (`I tried ACTIONS: A, B`) is never played. The reply is `unparsed` if that list stands
  alone, or follows the answer and differs from it.
- An unknown word (`up x3`, `A or B`), too many actions, or a list that goes on in prose (`A. Then go to B.`) is
  `illegal`. At most 12 characters of an unknown word are quoted back. Nothing is expanded, so `A x 1000000` and
  `A, B, ...` are malformed like any other list.
- A finished list with more actions on the next line is `unparsed`, unless they are the same list written another way.
- `STOP` as the first or last sentence stops. If a sequence is also given as an answer, it is played instead, since
  stopping can't be undone. Only a later `ACTIONS: STOP` withdraws a sequence. A sequence that is recounted in prose
  before a final `STOP` isn't played.

Each stretch of text is read a bounded number of times, so the time taken grows linearly. Throughout, `known` holds
every spelling of an action, case-folded.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.scoring.answers import Span, answer_text, find_spans, squeezed
from harness.suites.vre.board import COLOURS, SHAPES

READ_CHARACTERS = 200_000
"""Only this much of the end of a reply is read."""

Fault = Literal["no_answer", "unknown_action", "too_many", "truncated"]
_Kind = Literal["firm", "weak", "step", "aside", "mention"]
"""Firm: "ACTIONS:". Weak: "Answer:". Step: "Action:". Aside: "Next action:". Mention: "I tried ACTIONS:"."""

# Finding the answer among the labels of a reply.
_LABELS = r"\b(?P<name>actions?|sequence|moves)(?:(?:\ are)?\ ?[:=]|\ is\b:?|(?<=action)\ \d{1,2}:)|(?P<list><actions>)"
_PLAIN_LEAD = frozenset({"so", "here", "is", "are", "my", "the", "final", "test", "action"})
_LOOSE_LEAD = _PLAIN_LEAD | {"next", "best", "attempt"}
_MENU = frozenset({"available", "possible", "valid", "allowed", "legal"})
_PAST = frozenset({"previous", "previously", "earlier", "was", "were", "tried", "played"})
_STOP = re.compile(
    r"\A(?:[\[(]?stop[\])]?(?:[.!\n]|\Z)|(?-i:STOP)(?:[,;]| ?[\u2013\u2014-] ))"
    r"|(?P<last>[.!?:\n][ >\[(]{0,4}stop[\]).!]{0,4}\Z)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"action\d?|first|second|\.\.\.?|…", re.IGNORECASE)

# ParsedActions one list of actions.
_BULLET = re.compile(r"\A(?:[-•>]|(?:step )?\d{1,2}[.):])(?: |$)", re.IGNORECASE)
_OPEN_END = re.compile(r"(?:(?<!\]),|[;\[→]|->| then| and)\Z")
_SENTENCE_END = re.compile(r"(?<!\.)[.!](?: |$)|</\w{1,12}>|\](?=, \w{1,20}:)")
_COMMA = re.compile(r"[,;、]")
# An arrow to the left isn't here: it would reverse the meaning of "A <- B".
_JOINER = re.compile(
    r"\\(?:rightarrow|to)\b|\b(?:then|and)\b|<->|<(?!-)|[\s\[\](){}>=\\→⇒➔➜⟶↔\u2013\u2014-]", re.IGNORECASE
)

_NOTE = re.compile(r"(?<=\w) ?\(([^()]{1,200})\)")
_COLOUR = "|".join((*COLOURS, "red", "purple", "black", "white", "grey", "gray"))
_THING = "|".join((*SHAPES, "lamp", "arrow", "tank"))
# Any other remark might change the list, as "(until the wall)" does.
_HARMLESS = re.compile(
    r"[+-]\d+|0|[+-]?\d+ (?:points?|pts?)"
    rf"|(?:an? |the )?(?:(?:{_COLOUR}) )?(?:{_THING}|{_COLOUR})"
    r"|(?:to (?:see|test|check|confirm)|testing|checking) .+",
    re.IGNORECASE,
)
_REPEATS = re.compile(r"\b(?:times|twice|thrice|again|repeat\w{0,4}|until|then|x\d)\b", re.IGNORECASE)
_GOES_ON = re.compile(
    r"(?:then|and|or|next|after|afterwards|finally|lastly|followed|also|go|move|pick|repeat|actually|wait|no)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b(?!a |I )\w+")  # Not the article or the pronoun.


@dataclass(frozen=True)
class ParsedActions:
    """What a reply asks for: actions to play, or to stop exploring. Otherwise, the fault that it has."""

    actions: tuple[str, ...] = ()
    stop: bool = False
    fault: Fault | None = None
    unknown: str = ""
    """The first word that isn't an action."""


@dataclass(frozen=True)
class _Listing:
    """The words of a list, whether or not they are actions."""

    words: tuple[str, ...] = ()
    is_clear: bool = True
    """False if there is more than one way to read it."""
    after: tuple[str, ...] = ()
    """The sentences and lines that follow it."""


@dataclass(frozen=True)
class _Answer:
    """A label and the list after it."""

    kind: _Kind
    listing: _Listing
    is_prose: bool
    opens_sentence: bool


def read_actions(reply: str, spellings: Mapping[str, str], max_actions: int) -> ParsedActions:
    """The answer in `reply`, or else its wish to stop. `spellings` gives the action for each way to write one."""
    known = {spelling.casefold(): action for spelling, action in spellings.items()}
    text = squeezed(re.sub(r"[*_#\"']", "", answer_text(reply, READ_CHARACTERS)).replace(". . .", "..."))
    stops = list(_STOP.finditer(text))
    last_stop = stops[-1] if stops and stops[-1]["last"] else None
    # Unless it is the answer to a label, a closing STOP is no part of a list.
    body = text[: last_stop.start()] if last_stop and not text[: last_stop.start() + 1].rstrip().endswith(":") else text
    answers = _standing(list(_answers(body, known)))
    if answers and (not last_stop or any(_outlasts_stop(answer, known) for answer in answers)):
        return _agreed(answers, known, max_actions)
    if stops:
        return ParsedActions(stop=True)
    words = tuple(word for line in text.splitlines() for word in _words_of_line(line.removesuffix("."), known))
    return (
        _check(_Listing(words), known, max_actions) if _are_actions(words, known) else ParsedActions(fault="no_answer")
    )


def _answers(text: str, known: Mapping[str, str]) -> Iterator[_Answer]:
    """Every labelled list, apart from echoes of the format and of the menu."""
    labels = [(span, kind) for span in find_spans(text, _LABELS) if (kind := _kind_of(span))]
    ends = [span.marker.start() for span, _ in labels[1:]] + [len(text)]
    menu = list(dict.fromkeys(known.values()))
    for ((label, lead, *_), kind), end in zip(labels, ends, strict=False):
        listing = _read_list(text[label.end() : end], known)
        words = [word.casefold() for word in listing.words]
        is_menu = listing.after and label["name"] != "ACTIONS" and [known.get(word) for word in words] == menu
        if is_menu or (words and all(map(_PLACEHOLDER.fullmatch, words))):
            continue
        # Prose follows "Answer:" as often as a list does.
        is_asked_for = label["list"] or label["name"] == "ACTION" or (label["name"] or "").casefold() == "actions"
        is_prose = not is_asked_for and 2 * sum(word in known or word == "stop" for word in words) < len(words)
        if kind == "mention" and label["name"] != "ACTIONS":
            is_one_step = label[0].casefold() == "action:"  # "First action: A, second action: B"
            is_prose = not _are_actions(listing.words[:1] if is_one_step else listing.words, known)
        if kind == "step" and label["box"] and len(words) > 1:
            kind = "weak"
        if kind == "step" or not is_prose:
            yield _Answer(kind, listing, is_prose, opens_sentence=_PLAIN_LEAD.issuperset(_words(lead)))


def _words(lead: str) -> list[str]:
    return re.findall(r"[^\W\d]+", lead.casefold())


def _kind_of(span: Span) -> _Kind | None:
    """How much weight a label has, if it is one."""
    label, sentence, clause = span.marker, _words(span.lead), _words(re.split("[:{,]", span.lead)[-1])
    name = "boxed" if label["box"] else "actions" if label["list"] else (label["name"] or "answer").casefold()
    if _MENU.intersection(clause[-1:]):
        return None
    if "next" in clause and (name == "action" or "if" in sentence):
        return "aside"
    is_marked = label["box"] or label["tag"] or label["list"] or label["name"] in ("ACTIONS", "ACTION")
    is_offered = is_marked or _LOOSE_LEAD.issuperset(clause)
    if not is_offered or _PAST.intersection(clause):
        return "mention"
    if name in ("action", "boxed"):
        return "step"
    is_plain = label["name"] == "ACTIONS" or _PLAIN_LEAD.issuperset(clause)
    return "firm" if is_plain and (name == "actions" or "final" in clause) and "if" not in sentence else "weak"


def _standing(answers: Sequence[_Answer]) -> list[_Answer]:
    """The last firm answer, which withdraws all before it, and those that follow it."""
    found: list[_Answer] = []
    for answer in reversed(answers):
        if answer.listing.words:
            found.append(answer)
        if answer.kind == "firm" and found:
            break
    found.reverse()
    if found and found[0].kind == "firm":
        found = [answer for answer in found if answer.kind != "aside"]
    if all(answer.is_prose for answer in found if answer.kind == "step"):
        return [answer for answer in found if answer.kind != "step"]
    return found


def _outlasts_stop(answer: _Answer, known: Mapping[str, str]) -> bool:
    """Whether an answer is offered for play although the reply ends in STOP, rather than told as part of a story."""
    if answer.kind == "firm" and answer.opens_sentence:
        return True
    return answer.kind != "mention" and _are_actions(answer.listing.words, known) and not answer.listing.after


def _agreed(answers: Sequence[_Answer], known: Mapping[str, str], max_actions: int) -> ParsedActions:
    """What the answers all say. Steps count as one answer, and a mention can only contradict."""
    listings = [answer.listing for answer in answers if answer.kind not in ("step", "aside")]
    if steps := [answer.listing for answer in answers if answer.kind in ("step", "aside")]:
        listings.append(steps[0] if len(steps) == 1 else _joined(steps, known))
    parses = [_check(listing, known, max_actions) for listing in listings]
    if faults := [parsed for parsed in parses if parsed.fault]:
        return faults[-1]
    if len(set(parses)) > 1 or all(answer.kind == "mention" for answer in answers):
        return ParsedActions(fault="no_answer")
    return parses[0]


def _joined(steps: Sequence[_Listing], known: Mapping[str, str]) -> _Listing:
    """Labels with one action each are a sequence if no words come between them."""
    between = (line for step in steps[:-1] for line in step.after)
    is_run = all(step.is_clear and len(step.words) == 1 for step in steps) and not any(
        _words_of_line(line, known) for line in between
    )
    return _Listing(tuple(word for step in steps for word in step.words), is_clear=is_run)


def _check(listing: _Listing, known: Mapping[str, str], max_actions: int) -> ParsedActions:
    words = listing.words[:-1] if listing.words[-1].casefold() == "stop" else listing.words
    for word in words:
        if word.casefold() not in known:
            return ParsedActions(fault="unknown_action", unknown=word)
    if len(words) > max_actions:
        return ParsedActions(fault="too_many")
    if not listing.is_clear:
        return ParsedActions(fault="no_answer")
    return ParsedActions(actions=tuple(known[word.casefold()] for word in words), stop=not words)


def _read_list(text: str, known: Container[str]) -> _Listing:
    """The list that opens `text`, which follows a label: one line, several that run on, or a column."""
    is_below_label = text.lstrip(" ").startswith("\n")
    lines = text.strip().split("\n")
    first = _read_line(lines[0], known)
    words, is_clear, after = list(first.words), first.is_clear, list(first.after)
    is_bulleted, is_column, end = bool(_BULLET.match(lines[0])), len(words) <= 1, 1
    for index, line in enumerate(lines[1:], start=1):
        if not line:
            continue
        more = _read_line(line, known)
        touches, is_listed = index == end, _are_actions(more.words, known)
        if is_bulleted:
            belongs = bool(_BULLET.match(line))
        elif is_column:
            belongs = len(more.words) == 1 and (touches or (is_below_label and is_listed))
        else:
            belongs = is_below_label and touches and is_listed and not _are_same(more.words, first.words)
        if not (belongs or _OPEN_END.search(lines[end - 1])):
            break
        words += more.words
        after += more.after
        is_clear, end = is_clear and more.is_clear, index + 1
    below = [line for line in lines[end:] if line]
    for sentence in after + [_SENTENCE_END.split(_BULLET.sub("", line))[0] for line in below[:1]]:
        named = _words_of_line(sentence, known)
        if _are_actions(named, known):
            # Only the same list, written another way, is surely no part of it.
            is_restated = len(named) > 1 and _are_same(named, words) and sentence != lines[0]
            is_clear = is_clear and is_restated and not _GOES_ON.match(sentence)
        elif opening := _continuation(sentence, known):
            return _Listing((*words, opening), is_clear=False, after=(*after, *below))
    return _Listing(tuple(words), is_clear, (*after, *below))


def _words_of_line(line: str, known: Container[str]) -> tuple[str, ...]:
    """Every word of a line, without its bullet and the marks that join a list."""
    words: list[str] = []
    for item in _COMMA.split(_BULLET.sub("", line)):
        # An arrow between commas joins nothing: it stands for a move.
        parts = ["→"] if item.strip() == "→" else [part for part in _JOINER.split(item) if part]
        words += [whole] if (whole := "".join(parts)).casefold() in known else parts  # "A-B" is the action AB.
    return tuple(words)


def _are_actions(words: tuple[str, ...], known: Container[str]) -> bool:
    return bool(words) and all(word.casefold() in known for word in words)


def _read_line(line: str, known: Container[str]) -> _Listing:
    """The words of a line, without harmless remarks or the prose after a full stop."""
    line = _NOTE.sub(lambda note: " " if _is_harmless(note[1]) else note[0], _BULLET.sub("", line))
    first, *later = _SENTENCE_END.split(line)
    words, taken = list(_words_of_line(first, known)), 0
    is_dotted = len(words) == 1  # "B. A. C."
    for sentence in later:
        more = _words_of_line(sentence, known)
        if not (_are_actions(more, known) and ((is_dotted and len(more) == 1) or _GOES_ON.match(sentence))):
            break
        words += more
        taken += 1
    return _Listing(tuple(words), not _NOTE.search(first), tuple(filter(None, later[taken:])))


def _continuation(sentence: str, known: Container[str]) -> str:
    """The first word of a sentence that adds to the list before it or corrects it, such as "Then go to B"."""
    opening = _GOES_ON.match(sentence := sentence.lstrip("( "))
    if opening and (
        any(name.casefold() in known for name in _NAME.findall(sentence))
        or any(word.casefold() != "then" for word in _REPEATS.findall(sentence))
    ):
        return opening[0]
    return ""


def _is_harmless(remark: str) -> bool:
    return all(_HARMLESS.fullmatch(part.strip()) for part in remark.split(",")) and not _REPEATS.search(remark)


def _are_same(words: Sequence[str], others: Sequence[str]) -> bool:
    return len(words) == len(others) and all(a.casefold() == b.casefold() for a, b in zip(words, others, strict=True))
