"""A question: the episode with one seat and one step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from string import ascii_uppercase

from harness.api.environment import Outcome, Score, Stage, Turn, Verdict
from harness.api.messages import Message, Part, Reply, Text
from harness.api.source import Doc
from harness.scoring.filters import INVALID, Pipeline
from harness.scoring.metrics import AnswerMetric
from harness.spec.fields import Fields

_PHRASINGS = ("{}", "({})", "Answer: {}", "The answer is {}.", "$\\boxed{{{}}}$", "<answer>{}</answer>", "#### {}")
"""The baselines speak through the task's filters like any model, in the first of these that the filters read."""


@dataclass
class QuestionEnvironment:
    stage: Stage
    fields: Fields
    pipelines: Sequence[Pipeline]
    metrics: Sequence[AnswerMetric]
    repeats: int

    def reset(self, doc: Doc, seed: int) -> None:
        self._doc = doc
        self._choices = self.fields.choices(doc)
        self._accepted = self.fields.target_indices(doc, self._choices) if self._choices else []
        self._message = Message("user", self._parts())
        self._replies: Sequence[Reply] = ()

    def turns(self) -> Sequence[Turn]:
        return [] if self._replies else [Turn(messages=(self._message,), repeat=n) for n in range(self.repeats)]

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        self._replies = replies
        return [self._verdict(reply) for reply in replies]

    def outcome(self) -> Outcome:
        first = self.pipelines[0]
        guesses = [self._label(first, index) for index in range(len(self._choices))]
        chance = fmean(self.metrics[0].compare(guess, self._targets(first)) for guess in guesses) if guesses else None
        scores = [self._score(pipeline) for pipeline in self.pipelines]
        chosen = next((index for index, guess in enumerate(guesses) if self._is(scores[0].extracted, guess)), None)
        details = {"choices": self._choices, "accepted": self._accepted, "chosen": chosen} if guesses else {}
        return Outcome(scores=scores, chance=chance, details=details)

    def oracle_reply(self, turn: Turn) -> str:
        return self.say_option(self._accepted[0]) if self._choices else self.say(self.fields.targets(self._doc)[:1])

    def random_reply(self, turn: Turn, rng: Random) -> str:
        """One of the options. An open question has nothing to draw from, and gets no answer."""
        return self.say_option(rng.randrange(len(self._choices))) if self._choices else ""

    def _parts(self) -> tuple[Part, ...]:
        """Media stand at their `<image>` or `<video>` marks in the text, or else before it."""
        text = self.fields.text(self._doc)
        before: list[Part] = []
        marked: dict[str, list[Part]] = {}
        for kind, load in (("video", self.stage.video), ("image", self.stage.image)):
            media: list[Part] = [load(self._doc, value) for value in self.fields.media(f"doc_to_{kind}", self._doc)]
            marks = text.count(f"<{kind}>")
            if not (media and marks):
                before += media
            elif marks == len(media):
                marked[f"<{kind}>"] = media
            else:
                problem = f"It has {marks} <{kind}> marks for {len(media)} {kind}s. Give each a mark, or none."
                raise self.fields.spec.error(["doc_to_text"], problem)
        pieces = re.split(f"({'|'.join(marked)})", text) if marked else [text]
        return (*before, *(marked[piece].pop(0) if piece in marked else Text(piece) for piece in pieces if piece))

    def _verdict(self, reply: Reply) -> Verdict:
        if reply.truncated:
            return "truncated"
        is_read = self.pipelines[0].can_read([reply.answer] * self.repeats, self._doc, self._choices)
        return "ok" if is_read and reply.answer.strip() else "unparsed"

    def _score(self, pipeline: Pipeline) -> Score:
        answer = self._extract(pipeline, ["" if reply.truncated else reply.answer for reply in self._replies])
        targets = self._targets(pipeline)
        # A filter's fallback must not turn a cut reply into a right one.
        is_cut = any(reply.truncated for reply in self._replies) and answer == self._extract(pipeline, [""])
        return Score(
            metrics={metric.name: metric.compare(INVALID if is_cut else answer, targets) for metric in self.metrics},
            filter=pipeline.name,
            target=targets[0] if len(targets) == 1 else targets,
            extracted=answer,
        )

    def _extract(self, pipeline: Pipeline, texts: list[str]) -> str:
        """One text stands for every repeat."""
        return pipeline.answer(texts * (self.repeats // len(texts)), self._doc, self._choices)

    def _targets(self, pipeline: Pipeline) -> list[str]:
        return [self._label(pipeline, index) for index in self._accepted] or self.fields.targets(self._doc)

    def _label(self, pipeline: Pipeline, index: int) -> str:
        """As in lm-eval an option is its text, except after the choice filter."""
        return ascii_uppercase[index] if pipeline.gives_letters else self._choices[index]

    @staticmethod
    def _is(answer: str, wording: str) -> bool:
        return answer.casefold() == wording.casefold()

    def say_option(self, index: int) -> str:
        return self.say([self._label(self.pipelines[0], index), ascii_uppercase[index], self._choices[index]])

    def say(self, wordings: Sequence[str]) -> str:
        """A reply that the first pipeline reads as the first of `wordings`."""
        for reply in (phrasing.format(wording) for wording in wordings for phrasing in _PHRASINGS):
            if self._is(self._extract(self.pipelines[0], [reply]), wordings[0]):
                return reply
        return wordings[0]
