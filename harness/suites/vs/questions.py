"""The reasoning and perception tracks. Each episode is one request, about a position that scripted players reached."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import Any, ClassVar, Unpack, cast

from harness.api.environment import EnvContext, Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Reply
from harness.api.source import Doc
from harness.scoring.actions import Spellings, read_action, read_object, write_action
from harness.suites.vs.games import Grade, PerceptionGrader, View
from harness.suites.vs.match import spec_of
from harness.suites.vs.prompts import GamePromptBuilder, PromptSettings
from harness.suites.vs.sources import PositionDoc
from harness.utils.errors import UsageError


class PositionQuestion(Environment, ABC):
    """The base class of environments that ask one question about a position."""

    schema = "game_question"
    is_single_turn: ClassVar[bool] = True
    uses_seed = False
    dry_run_documents: ClassVar[int | None] = 2
    baseline_settings: ClassVar = {"pictures": "if_needed"}

    def __init__(self, context: EnvContext, **prompt_settings: Unpack[PromptSettings]) -> None:
        self._context = context
        self._prompts = GamePromptBuilder(**prompt_settings)

    def reset(self, doc: Doc, seed: int) -> None:
        self._unasked = [self._question(doc)]

    def turns(self) -> Sequence[Turn]:
        return self._unasked

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        (reply,) = replies
        self._unasked = []
        return [self._read(reply)]

    @abstractmethod
    def _question(self, doc: Doc) -> Turn:
        """Build the request, and keep what is needed to score its reply."""

    @abstractmethod
    def _read(self, reply: Reply) -> Verdict:
        """Keep the reply's answer."""


class ReasoningEnvironment(PositionQuestion):
    """Strategic reasoning: from one seat's view, predict the other seat's next action."""

    metrics = ("accuracy",)

    def outcome(self) -> Outcome:
        verdict, action = self._parsed
        is_right = verdict == "ok" and action in self._accepted
        return Outcome(
            scores=[Score(metrics={"accuracy": float(is_right)}, target=self._accepted, extracted=action)],
            chance=len(self._accepted) / len(self._actions),
        )

    def oracle_reply(self, turn: Turn) -> str:
        return write_action(self._accepted[0])

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return write_action(rng.choice(turn.actions))

    def _question(self, doc: Doc) -> Turn:
        position = _position(doc)
        if position["seat"] == position["mover"]:
            raise UsageError("doc_source.either_view: A seat can't be asked to predict itself. Remove this key.")
        self._expect(position["actions"], position["accepted"], spec_of(doc).rules.spellings)
        messages = self._prompts.messages(
            self._context,
            doc,
            "reasoning",
            position["seat"],
            position["view"],
            position["frames"],
            actions=self._actions,
            partner="program",
            recent_moves=position.get("recent_moves"),
        )
        return Turn(messages=messages, actions=self._actions)

    def _expect(self, actions: Sequence[str], accepted: Sequence[str], spellings: Spellings) -> None:
        """Keep the offered actions, the right ones, and the other ways to write them."""
        self._actions, self._accepted, self._spellings = tuple(actions), accepted, spellings

    def _read(self, reply: Reply) -> Verdict:
        self._parsed = read_action(reply, self._actions, self._spellings)
        return self._parsed.verdict


class PerceptionEnvironment(PositionQuestion):
    """Perception: describe one picture in a given JSON form.

    Random play gives the blank answer, since partial credit rewards that more than any guessing.
    """

    metrics: ClassVar[Sequence[str]] = Grade._fields

    def outcome(self) -> Outcome:
        grade = Grade(0, 0) if self._answer is None else self._grader.grade(self._answer, self._truth)
        blank = self._grader.grade(self._blank, self._truth)
        extracted = None if self._answer is None else json.dumps(self._answer)
        return Outcome(
            scores=[Score(metrics=grade._asdict(), target=json.dumps(self._truth), extracted=extracted)],
            chance=blank.score,
            details={"blank": blank._asdict()},
        )

    def oracle_reply(self, turn: Turn) -> str:
        return json.dumps(self._truth)

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return json.dumps(self._blank)

    def _question(self, doc: Doc) -> Turn:
        position = _position(doc)
        if (grader := spec_of(doc).grader) is None:
            raise UsageError(f"doc_source.game: {doc['game']} has no perception question. Choose another game.")
        if self._prompts.observation == "text":
            raise UsageError("environment.observation: Perception needs the picture. Remove this key.")
        view, frames = position["view"], [grader.frame(position["frames"][-1])]
        self._expect(grader, view)
        return Turn(messages=self._prompts.messages(self._context, doc, "perception", position["seat"], view, frames))

    def _expect(self, grader: PerceptionGrader[Any, Any], view: View) -> None:
        """Keep the grader, the right answer and the blank one."""
        self._grader, self._truth, self._blank = grader, grader.truth(view), grader.blank(view)

    def _read(self, reply: Reply) -> Verdict:
        self._answer = None if reply.truncated else self._parse(reply.answer)
        if reply.truncated:
            return "truncated"
        return "unparsed" if self._answer is None else "ok"

    def _parse(self, text: str) -> Mapping[str, object] | None:
        return read_object(text, self._truth.keys())


class CombinedPerceptionEnvironment(PerceptionEnvironment):
    """Perception whose first metric is the mean of the other two, since a blank answer does well on `score` alone."""

    metrics = ("combined_score", *Grade._fields)

    def outcome(self) -> Outcome:
        outcome = super().outcome()
        (score,) = outcome.scores
        metrics = {"combined_score": fmean(score.metrics.values()), **score.metrics}
        return replace(
            outcome, scores=[replace(score, metrics=metrics)], chance=fmean(outcome.details["blank"].values())
        )


def _position(doc: Doc) -> PositionDoc:
    if "view" not in doc:
        raise UsageError("environment: This environment asks about positions. Set doc_source.type to game_states.")
    return cast(PositionDoc, doc)
