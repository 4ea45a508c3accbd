"""The prompt of a question: its system message, its text, its few-shot examples and their media."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from string import ascii_uppercase

from harness.api.environment import EnvContext
from harness.api.messages import Message, Part, Text
from harness.api.source import Doc
from harness.config.fewshot import example_config, joined
from harness.config.fields import MEDIA_KEYS, Fields, MediaKey, VideoWindow
from harness.config.node import listed
from harness.config.task import TaskConfig
from harness.task.subtitles import Locate, Subtitles
from harness.utils.errors import Notices

_Span = tuple[int, int]

_notices = Notices()


@dataclass(frozen=True)
class QuestionPrompt:
    """Builds the message of a question: its description, its few-shot examples and its own text, with their media."""

    context: EnvContext
    fields: Fields
    examples: Sequence[Doc] = ()
    answers_with_letters: bool = False
    locate: Locate | None = None
    """Finds subtitle files. Without it, none is opened."""

    def system(self, doc: Doc) -> tuple[Message, ...]:
        """Build the system message, if the document has one. It goes before `message`."""
        source = self.fields.config.system_instruction
        text = source and (str(doc[source] or "") if source in doc else self.context.fill(source, doc))
        return (Message("system", (Text(text),)),) if text.strip() else ()

    def message(self, doc: Doc, rotation: int) -> Message:
        """Build the message for a document, with its options moved by `rotation`."""
        fields = self.fields
        description = fields.description(doc, rotation)
        text = joined(fields.question(doc, rotation), fields.config.target_delimiter, fields.prefix(doc))
        if not self.examples:
            return Message("user", _merged(self._with_media(fields, doc, description + text)))
        parts = [Text(description), *(part for example in self.examples for part in self._example(example))]
        return Message("user", _merged([*parts, *self._with_media(fields, doc, text)]))

    def _example(self, doc: Doc) -> list[Part]:
        fields = Fields(example_config(self.fields.config))
        text, prefix, answer = fields.question(doc), fields.prefix(doc), self._answer(fields, doc)
        between = fields.config.target_delimiter
        if prefix:
            text = joined(text, between, joined(prefix, " ", answer))
        elif answer:
            text += between + answer
        return self._with_media(fields, doc, text + (fields.config.fewshot_delimiter if answer else ""))

    def _answer(self, fields: Fields, doc: Doc) -> str:
        """Give an example's answer. An option is written as the task expects it back, and other answers as they are."""
        written = fields.written_targets(doc, may_be_empty=True)[0]
        is_own = self.fields.config.fewshot_config.get("doc_to_target") is not None
        if not (choices := fields.choices(doc)) or (is_own and not written.isdecimal()):
            return written
        if fields.config.process_results and not (self.answers_with_letters or written.isdecimal()):
            return written
        index = fields.target_indices(doc, choices)[0]
        return ascii_uppercase[index] if self.answers_with_letters else choices[index]

    def _with_media(self, fields: Fields, doc: Doc, text: str) -> list[Part]:
        """Media stand at their marks in the text, or else before it."""
        placed = [item for key in MEDIA_KEYS for item in self._placed(fields, key, doc, text)]
        parts = [part for span, medium in placed if span is None for part in medium]
        marked, shown = {span: medium for span, medium in placed if span}, 0
        for (start, end), medium in sorted(marked.items()):
            parts += [Text(text[shown:start]), *medium]
            shown = end
        return [*parts, Text(text[shown:])]

    def _placed(self, fields: Fields, key: MediaKey, doc: Doc, text: str) -> Iterator[tuple[_Span | None, list[Part]]]:
        """The parts of each image or video, with the piece of the text that they replace."""
        values = fields.media(key, doc)
        if key == "doc_to_image":
            media: list[list[Part]] = [[self.context.image(doc, value)] for value in values]
        else:
            if fields.config.subtitles and len(values) != 1:
                problem = f"Subtitles need one video in doc_to_video, and this document has {len(values)}."
                raise fields.config.spec.error(["subtitles"], problem)
            media = [self._video(fields.config, doc, value) for value in values]
        return zip(_spans(fields, key, doc, text, len(media)), media, strict=True)

    def _video(self, config: TaskConfig, doc: Doc, value: object) -> list[Part]:
        video = self.context.video(doc, value)
        if config.subtitles is None:
            return [video]
        start = value.start if isinstance(value, VideoWindow) else None
        return Subtitles(config.subtitles, config.spec, self.locate).parts(doc, video, start or 0)


def _spans(fields: Fields, key: MediaKey, doc: Doc, text: str, count: int) -> Sequence[_Span | None]:
    """Where each of a document's `count` images or videos goes in the text. None is before the text.

    A plain `<image>` is replaced. A numbered `<image 2>` stays as a label that the text can refer to again.
    """
    if not count:
        return []
    kind, spec = key.removeprefix("doc_to_"), fields.config.spec
    plain = [mark.span() for mark in re.finditer(f"<{kind}>", text)]
    if len(plain) == count:
        return plain
    if plain:
        problem = f"The prompt has {len(plain)} <{kind}> marks for {count} {kind}s. Mark every {kind}, or none."
        raise spec.error(["doc_to_text"], problem)
    first_marks: dict[int, _Span] = {}
    for mark in re.finditer(rf"<{kind}[ _]?([0-9]{{1,4}})>", text, re.IGNORECASE):
        first_marks.setdefault(int(mark[1]), (mark.end(), mark.end()))
    if not (first_marks and fields.config.numbered_marks):
        return [None] * count
    numbers = _numbers(fields, key, doc)
    for number in sorted(first_marks.keys() - numbers):
        end = first_marks[number][1]
        problem = spec.describe(
            [key], f"A mark names {kind} {number}, which its document lacks. The mark is sent as text"
        )
        _notices.warn_once(problem, f"{problem}, first in {text[max(end - 70, 0) : end]!r}.")
    # An empty cell in a list has no number. Only a dry run gets here with one, since it opens no media.
    return [first_marks.get(number) for number in numbers] + [None] * (count - len(numbers))


def _numbers(fields: Fields, key: MediaKey, doc: Doc) -> list[int]:
    """The number of each image or video: the one that ends its column's name, or else its place from 1.

    Empty columns keep their numbers, so that a gap moves no picture to another's mark.
    """
    config = fields.config
    sources = listed(config.doc_to_image if key == "doc_to_image" else config.doc_to_video)
    alone = (replace(config, doc_to_image=[source], doc_to_video=[source]) for source in sources)
    by_source = [Fields(one).media(key, doc) for one in alone]
    are_given = [
        bool(value.video if isinstance(value, VideoWindow) else value) for values in by_source for value in values
    ]
    named = [int(end[0]) for source in sources if source in doc and (end := re.search(r"[0-9]{1,4}$", source))]
    is_named = len(set(named)) == len(sources) == len(are_given)
    return list(compress(named if is_named else range(1, len(are_given) + 1), are_given))


def _merged(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Join neighbouring texts, since some chat templates put a line break between two."""
    merged: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and merged and isinstance(merged[-1], Text):
            merged[-1] = Text(merged[-1].text + part.text)
        elif part != Text(""):
            merged.append(part)
    return tuple(merged)
