"""Strategic reasoning: from one seat's view, predict the other's next action."""

from collections.abc import Iterable
from random import Random

from harness.api.environment import Outcome, Score, Turn, Verdict
from harness.api.errors import UsageError
from harness.api.messages import Reply
from harness.envs.games.match import kit_of
from harness.envs.games.question import PositionQuestion
from harness.envs.games.replies import read_action, write_action


class ReasoningEnvironment(PositionQuestion):
    metrics = ("accuracy",)

    def outcome(self) -> Outcome:
        accepted = self._doc["accepted"]
        is_right = self._reading.verdict == "ok" and self._reading.action in accepted
        return Outcome(
            scores=[Score(metrics={"accuracy": float(is_right)}, target=accepted, extracted=self._reading.action)],
            chance=len(accepted) / len(self._doc["actions"]),
        )

    def oracle_reply(self, turn: Turn) -> str:
        return write_action(self._doc["accepted"][0])

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return write_action(rng.choice(turn.actions))

    def _question(self) -> Turn:
        doc, actions = self._doc, tuple(self._doc["actions"])
        if doc["seat"] == doc["mover"]:
            raise UsageError("doc_source.either_view: A seat can't be asked to predict itself. Remove this key.")
        messages = self._wording.messages(
            self._stage, doc, "reasoning", doc["seat"], doc["view"], doc["frames"], actions=actions
        )
        return Turn(messages=messages, actions=actions)

    def _read(self, reply: Reply) -> Verdict:
        self._reading = read_action(reply, self._doc["actions"], self._spellings)
        return self._reading.verdict

    def _spellings(self, action: str) -> Iterable[str]:
        return kit_of(self._doc).rules.spellings(action)
