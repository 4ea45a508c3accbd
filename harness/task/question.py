"""A question: the episode with one seat and one step. With rotated options, it is asked once in each order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import permutations
from random import Random
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from harness.api.environment import Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Message, Reply, Text
from harness.api.source import Doc
from harness.config.fields import rotated
from harness.scoring.choice import Options
from harness.scoring.filters import INVALID, Answer, Pipeline
from harness.scoring.metrics import CIRCULAR, Scorer
from harness.scoring.points import ImagePoint, PointFilter
from harness.scoring.regions import NEEDS_POINT_FILTER, RowMedia
from harness.scoring.sample_scores import ChoiceDetails
from harness.scoring.text_answers import LettersFilter
from harness.task.prompt import QuestionPrompt

_PHRASINGS = ("{}", "({})", "Answer: {}", "The answer is {}.", "$\\boxed{{{}}}$", "<answer>{}</answer>", "#### {}")
"""A baseline's reply goes through the filters like any model's. It takes the first of these forms that they read."""
_MOST_ORDERS = 720
"""An ordered list of options has a chance level only up to this many orders, since each is scored."""


@dataclass
class Ordering:
    """The question with its options in one order, and the replies to it."""

    message: Message
    choices: Sequence[str]
    accepted: Sequence[int]
    replies: list[Reply] = field(default_factory=list)

    @cached_property
    def options(self) -> Options:
        return Options(self.choices, "".join(part.text for part in self.message.parts if isinstance(part, Text)))

    def label(self, pipeline: Pipeline, index: int) -> str:
        """Give an option as the pipeline's answer: its text as in lm-eval, or its letter after the choice filter."""
        return ascii_uppercase[index] if pipeline.gives_letters else pipeline.respell(self.choices[index])


@dataclass
class QuestionEnvironment(Environment):
    """The environment of every task without an `environment` key: it asks one question, and scores the reply."""

    prompt: QuestionPrompt
    pipelines: Sequence[Pipeline]
    scorer: Scorer
    repeats: int

    def __post_init__(self) -> None:
        # `reset` narrows the two fields to the steps and the metrics that apply to its document.
        self._all_pipelines, self._whole_scorer = self.pipelines, self.scorer

    def reset(self, doc: Doc, seed: int) -> None:
        self._doc, fields = doc, self.prompt.fields
        self.pipelines = [pipeline.for_row(doc) for pipeline in self._all_pipelines]
        self.scorer = self._whole_scorer.for_row(doc)
        choices = fields.choices(doc)
        is_open = not choices or self.scorer.ignores_targets or self._asks_for_order
        self._written = fields.written_targets(doc, may_be_empty=self.scorer.ignores_targets) if is_open else []
        self._other_targets = fields.other_targets(doc) if is_open else {}
        if self.scorer.has_regions:
            self._read_regions()
        accepted = [] if is_open else fields.target_indices(doc, choices)
        self._orderings = {
            f"rotation {rotation}" if rotation else "main": Ordering(
                self.prompt.message(doc, rotation),
                rotated(choices, rotation),
                [(index - rotation) % len(choices) for index in accepted],
            )
            for rotation in range(len(choices) if fields.rotates and accepted else 1)
        }

    def turns(self) -> Sequence[Turn]:
        return [
            Turn(messages=(*self.prompt.system(self._doc), ordering.message), branch=branch, repeat=repeat)
            for branch, ordering in self._orderings.items()
            for repeat in range(len(ordering.replies), self.repeats)
        ]

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        orderings = [self._orderings[turn.branch] for turn in self.turns()]
        for ordering, reply in zip(orderings, replies, strict=True):
            ordering.replies.append(reply)
        return list(map(self._verdict, orderings, replies))

    def outcome(self) -> Outcome:
        orderings = list(self._orderings.values())
        scores = [[self._score(ordering, pipeline) for ordering in orderings] for pipeline in self.pipelines]
        details = [self._details(ordering, score) for ordering, score in zip(orderings, scores[0], strict=True)]
        chances = [chance for chance in map(self._chance, orderings) if chance is not None]
        rotates = self.prompt.fields.rotates
        if not (rotates and orderings[0].accepted):
            asked_once = [_over_rotations(by_order) if rotates else by_order[0] for by_order in scores]
            return Outcome(scores=asked_once, chance=next(iter(chances), None), details=details[0])
        chance = math.prod(chances) if self.scorer.metrics[0].name == CIRCULAR else fmean(chances)
        return Outcome(
            scores=list(map(_over_rotations, scores)), chance=chance, details=details[0] | {"rotations": details}
        )

    def oracle_reply(self, turn: Turn) -> str:
        if accepted := self._orderings[turn.branch].accepted:
            return self.say_option(turn, accepted[0])
        if region := self.scorer.region:
            point = region.inner_point()
            return self._say_point(turn, point and region.convert(point, self._point_filter.scale.unit))
        targets = [target.strip() for target in self._written]
        replies = (self._phrased(turn, [target], self.pipelines[0].respell(target)) for target in targets)
        return next((reply for reply in replies if reply is not None), targets[0])

    def random_reply(self, turn: Turn, rng: Random) -> str:
        """Reply with a random option, order of options or point. Any other question gets an empty reply."""
        ordering = self._orderings[turn.branch]
        if region := self.scorer.region:
            return self._say_point(turn, region.random_point(self._point_filter.scale.unit, rng))
        if ordering.choices and self._asks_for_order:
            letters = ascii_uppercase[: len(ordering.choices)]
            return self.say(turn, [", ".join(rng.sample(letters, min(self._order_length, len(letters))))])
        return self.say_option(turn, rng.randrange(len(ordering.choices))) if ordering.choices else ""

    def options(self, turn: Turn) -> Sequence[str]:
        """Give the options in the order in which `turn` shows them, if the answer is one of them."""
        return () if self._asks_for_order else self._orderings[turn.branch].choices

    def accepted_answers(self, metric: str) -> list[str]:
        """Give the targets that a metric compares with the first pipeline's answer."""
        return self._other_targets.get(metric) or self._targets(self._orderings["main"], self.pipelines[0])

    def values_of(self, text: str, pipeline: Pipeline) -> Mapping[str, Any]:
        """Score a reply against the first pipeline's targets, but read it with another pipeline."""
        ordering, first = self._orderings["main"], self.pipelines[0]
        answer = pipeline.answer([text], self._doc, ordering.options)
        return self.scorer.score(self._doc, answer, self._targets(ordering, first), self._respelled_others(first))

    @property
    def _asks_for_order(self) -> bool:
        return any(isinstance(reader, LettersFilter) for reader in self.pipelines[0].readers)

    @property
    def _order_length(self) -> int:
        return self.pipelines[0].respell(self._written[0]).count(",") + 1

    @property
    def _point_filter(self) -> PointFilter:
        readers = self.pipelines[0].readers
        if not (readers and isinstance(readers[-1], PointFilter)):
            raise self.scorer.spec.error(["filter_list"], NEEDS_POINT_FILTER)
        return readers[-1]

    def _read_regions(self) -> None:
        """Open the masks and the picture now, so that no reply is paid for that can't be scored."""
        fields, locate = self.prompt.fields, self.prompt.locate
        assert locate is not None
        media = RowMedia(self._doc, partial(fields.media, "doc_to_image", self._doc), partial(locate, self._doc))
        self.scorer = self.scorer.with_regions(media, self._written, self._other_targets)

    def _verdict(self, ordering: Ordering, reply: Reply) -> Verdict:
        if reply.truncated:
            return "truncated"
        is_read = self.pipelines[0].can_read([reply.answer] * self.repeats, self._doc, ordering.options)
        return "ok" if is_read and reply.answer.strip() else "unparsed"

    def _score(self, ordering: Ordering, pipeline: Pipeline) -> Score:
        score = self._score_replies(ordering, pipeline, ordering.replies)
        if not self.scorer.over_repeats:
            return score
        # Each reply stands in for all the repeats, so that a step such as majority_vote passes it on.
        alone = (self._score_replies(ordering, pipeline, [reply] * self.repeats) for reply in ordering.replies)
        values = [next(iter(scored.metrics.values())) for scored in alone]
        repeated = {name: metric.score(values) for name, metric in self.scorer.over_repeats.items()}
        return replace(score, metrics={**score.metrics, **repeated})

    def _score_replies(self, ordering: Ordering, pipeline: Pipeline, replies: Sequence[Reply]) -> Score:
        texts = ["" if reply.truncated else reply.answer for reply in replies]
        answer = pipeline.answer(texts, self._doc, ordering.options)
        targets = self._targets(ordering, pipeline)
        # A filter's fallback must not turn a cut reply into a right one.
        is_truncated = any(reply.truncated for reply in replies)
        is_cut = is_truncated and answer.text == self._read(ordering, pipeline, "")
        cut = Answer(INVALID, [INVALID] * len(answer.output) if isinstance(answer.output, list) else INVALID)
        shown = targets if ordering.accepted else [target.strip() for target in targets]
        return Score(
            metrics=self.scorer.score(self._doc, cut if is_cut else answer, targets, self._respelled_others(pipeline)),
            filter=pipeline.name,
            target=shown[0] if len(shown) == 1 else shown,
            extracted=answer.text,
        )

    def _chance(self, ordering: Ordering) -> float | None:
        first = self.pipelines[0]
        count = len(ordering.choices)
        if not self._asks_for_order:
            guesses = [ordering.label(first, index) for index in range(count)]
        elif math.perm(count, self._order_length) <= _MOST_ORDERS:
            guesses = list(map(", ".join, permutations(ascii_uppercase[:count], self._order_length)))
        else:
            return None
        return self.scorer.chance(guesses, self._targets(ordering, first))

    def _details(self, ordering: Ordering, score: Score) -> dict[str, object]:
        guesses = [ordering.label(self.pipelines[0], index) for index in range(len(ordering.choices))]
        chosen = next((index for index, guess in enumerate(guesses) if _same_text(score.extracted, guess)), None)
        details = ChoiceDetails(choices=ordering.choices, accepted=ordering.accepted, chosen=chosen)
        if ordering.accepted:
            return dict(details)
        return region.details() if (region := self.scorer.region) else {}

    def _targets(self, ordering: Ordering, pipeline: Pipeline) -> list[str]:
        if ordering.accepted:
            return [ordering.label(pipeline, index) for index in ordering.accepted]
        return list(map(pipeline.respell, self._written))

    def _respelled_others(self, pipeline: Pipeline) -> dict[str, list[str]]:
        return {metric: list(map(pipeline.respell, written)) for metric, written in self._other_targets.items()}

    def _read(self, ordering: Ordering, pipeline: Pipeline, text: str) -> str:
        """Give the answer that a pipeline extracts if every repeat's reply is `text`."""
        return pipeline.answer([text] * self.repeats, self._doc, ordering.options).text

    def say_option(self, turn: Turn, index: int) -> str:
        """Make a reply that the first pipeline reads as the option at `index`."""
        ordering = self._orderings[turn.branch]
        answers = [ordering.label(self.pipelines[0], index), ascii_uppercase[index], ordering.choices[index]]
        return self.say(turn, answers)

    def say(self, turn: Turn, answers: Sequence[str]) -> str:
        """Make a reply that the first pipeline reads as `answers[0]`. The rest are other ways to write that answer."""
        reply = self._phrased(turn, answers, self.pipelines[0].respell(answers[0]))
        return answers[0] if reply is None else reply

    def _say_point(self, turn: Turn, point: ImagePoint | None) -> str:
        if point is None:
            return ""
        pair = self._point_filter.write(point)
        return self._phrased(turn, [pair], self._point_filter.read(pair) or pair) or pair

    def _phrased(self, turn: Turn, answers: Sequence[str], wanted: str) -> str | None:
        """Find a way to write one of `answers` that the first pipeline reads as `wanted`."""
        first, ordering = self.pipelines[0], self._orderings[turn.branch]
        replies = (first.enclose(phrasing.format(answer)) for answer in answers for phrasing in _PHRASINGS)
        return next((reply for reply in replies if _same_text(self._read(ordering, first, reply), wanted)), None)


def _same_text(first: str, second: str) -> bool:
    return first.casefold() == second.casefold()


def _over_rotations(scores: Sequence[Score]) -> Score:
    """Give the mean of each metric over the rotations, and `circular`: whether the first was right every time."""
    values = {name: [score.metrics[name] for score in scores] for name in scores[0].metrics}
    is_always_right = all(value == 1 for value in next(iter(values.values())))
    return Score(
        metrics={name: fmean(by_order) for name, by_order in values.items()} | {CIRCULAR: float(is_always_right)},
        filter=scores[0].filter,
        target=", ".join(str(score.target) for score in scores),
        extracted=", ".join(score.extracted for score in scores),
    )
