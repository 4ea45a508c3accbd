"""A question's message: its description, its few-shot examples and its own text, each with its media."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from harness.api.environment import Stage
from harness.api.messages import Message, Part, Text
from harness.api.source import Doc
from harness.spec.fewshot import delimiter, example_spec, joined
from harness.spec.fields import Fields


@dataclass(frozen=True)
class Prompt:
    stage: Stage
    fields: Fields
    examples: Sequence[Doc] = ()
    answers_with_letters: bool = False

    def message(self, doc: Doc, rotation: int) -> Message:
        fields = self.fields
        description = fields.description(doc, rotation)
        text = joined(fields.question(doc, rotation), delimiter(fields.spec, "target_delimiter"), fields.prefix(doc))
        if not self.examples:
            return Message("user", tuple(self._with_media(fields, doc, description + text)))
        parts = [Text(description), *(part for each in self.examples for part in self._example(each))]
        return Message("user", _merged([*parts, *self._with_media(fields, doc, text)]))

    def _example(self, doc: Doc) -> list[Part]:
        fields = Fields(spec := example_spec(self.fields.spec))
        text, prefix, answer = fields.question(doc), fields.prefix(doc), self._answer(fields, doc)
        between = delimiter(spec, "target_delimiter")
        if prefix:
            text = joined(text, between, joined(prefix, " ", answer))
        elif answer:
            text += between + answer
        return self._with_media(fields, doc, text + (delimiter(spec, "fewshot_delimiter") if answer else ""))

    def _answer(self, fields: Fields, doc: Doc) -> str:
        """An option is shown as the task expects it back. An answer written for the examples is shown as it is."""
        written = fields.written_targets(doc, may_be_empty=True)[0]
        is_own = self.fields.spec.get(("fewshot_config", "doc_to_target")) is not None
        if not (choices := fields.choices(doc)) or (is_own and not written.isdecimal()):
            return written
        if "process_results" in fields.spec.data and not (self.answers_with_letters or written.isdecimal()):
            return written
        index = fields.target_indices(doc, choices)[0]
        return ascii_uppercase[index] if self.answers_with_letters else choices[index]

    def _with_media(self, fields: Fields, doc: Doc, text: str) -> list[Part]:
        """Media stand at their `<image>` or `<video>` marks in the text, or else before it."""
        before: list[Part] = []
        marked: dict[str, list[Part]] = {}
        for kind, load in (("video", self.stage.video), ("image", self.stage.image)):
            media: list[Part] = [load(doc, value) for value in fields.media(f"doc_to_{kind}", doc)]
            marks = text.count(f"<{kind}>")
            if not (media and marks):
                before += media
            elif marks == len(media):
                marked[f"<{kind}>"] = media
            else:
                problem = f"It has {marks} <{kind}> marks for {len(media)} {kind}s. Give each a mark, or none."
                raise fields.spec.error(["doc_to_text"], problem)
        pieces = re.split(f"({'|'.join(marked)})", text) if marked else [text]
        return [*before, *(marked[piece].pop(0) if piece in marked else Text(piece) for piece in pieces if piece)]


def _merged(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Some chat templates put a line break between two texts."""
    merged: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and merged and isinstance(merged[-1], Text):
            merged[-1] = Text(merged[-1].text + part.text)
        elif part != Text(""):
            merged.append(part)
    return tuple(merged)
