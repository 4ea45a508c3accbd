"""Perception: describe one picture in a given JSON form."""

import json
from random import Random

from harness.api.environment import Outcome, Score, Turn, Verdict
from harness.api.errors import UsageError
from harness.api.messages import Reply
from harness.envs.games.game import Grade
from harness.envs.games.match import kit_of
from harness.envs.games.question import PositionQuestion
from harness.envs.games.replies import read_object


class PerceptionEnvironment(PositionQuestion):
    """Random play is the blank answer, since partial credit rewards that more than any guessing."""

    metrics = Grade._fields

    def outcome(self) -> Outcome:
        grade = Grade(0, 0) if self._answer is None else self._percept.grade(self._answer, self._truth)
        blank = self._percept.grade(self._blank, self._truth)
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

    def _question(self) -> Turn:
        doc = self._doc
        if (percept := kit_of(doc).percept) is None:
            raise UsageError(f"doc_source.game: {doc['game']} has no perception question. Choose another game.")
        if self._wording.observation == "text":
            raise UsageError("environment.observation: Perception needs the picture. Remove this key.")
        self._percept, self._truth, self._blank = percept, percept.truth(doc["view"]), percept.blank(doc["view"])
        frames = [percept.frame(doc["frames"][-1])]
        return Turn(messages=self._wording.messages(self._stage, doc, "perception", doc["seat"], doc["view"], frames))

    def _read(self, reply: Reply) -> Verdict:
        self._answer = None if reply.truncated else read_object(reply.answer, self._truth.keys())
        if reply.truncated:
            return "truncated"
        return "unparsed" if self._answer is None else "ok"
