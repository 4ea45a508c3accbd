"""The protocol: explore one board for points, and be tested now and then on another."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Any

from harness.api.environment import Outcome, Score, Stage, Turn, Verdict
from harness.api.messages import Image, Message, Reply, Text
from harness.api.source import Doc
from harness.envs.puzzles.actions import Fault, Reading, read_actions
from harness.envs.puzzles.board import Board
from harness.envs.puzzles.engines import spellings
from harness.envs.puzzles.game import Game
from harness.envs.puzzles.rule import Rule

_VERDICTS: Mapping[Fault | None, Verdict] = {
    None: "ok",
    "no_answer": "unparsed",
    "unknown_action": "illegal",
    "too_many": "illegal",
    "truncated": "truncated",
}
_LONGEST_ECHO = 12


class HiddenRuleEnvironment:
    """One puzzle. Tests branch off the conversation, which goes on as if they hadn't happened."""

    schema = "hidden_rule"
    metrics = ("mean_score", "final_score")

    def __init__(
        self,
        stage: Stage,
        *,
        templates: Mapping[str, str],
        checkpoints: Sequence[int] = (2, 4, 6, 8, 10),
        kept_characters: int = 1000,
        kept_characters_if_malformed: int = 100,
    ) -> None:
        self._stage = stage
        self._templates = templates
        self._checkpoints = sorted(checkpoints)
        self._kept = kept_characters
        self._kept_if_malformed = kept_characters_if_malformed

    def reset(self, doc: Doc, seed: int) -> None:
        """Nothing here is random: the document holds all that was drawn."""
        self._doc = doc
        rule = Rule(doc["definition"], doc["hidden_values"])
        self._games = {
            phase: Game(rule, Board.from_description(doc[phase]["board"])) for phase in ("exploration", "test")
        }
        self._pictures: dict[str, Image] = {}
        self._history: list[Message] = []
        """The main conversation, up to the model's last reply."""
        self._news = ""
        """What the model is told about that reply, on whichever branch comes next."""
        self._attempts: list[dict[str, Any]] = []
        self._tests: list[dict[str, Any]] = []
        self._scores: list[float] = []
        """One for each checkpoint that is settled."""
        self._stopped = False

    def turns(self) -> Sequence[Turn]:
        if self._is_over:
            return []
        branch = "test" if self._phase == "test" else "main"
        return [Turn(messages=(*self._history, self._question()), step=len(self._history) // 2, branch=branch)]

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        (reply,) = replies
        game = self._games[self._phase]
        if reply.truncated:
            reading = Reading(fault="truncated")
        else:
            reading = read_actions(reply.answer, spellings(game.rule.engine, game.board), game.rule.max_actions)
        return [self._take_test(reading) if self._phase == "test" else self._take_attempt(reply, reading)]

    def outcome(self) -> Outcome:
        test = self._doc["test"]
        return Outcome(
            scores=[
                Score(
                    metrics={"mean_score": fmean(self._scores), "final_score": self._scores[-1]},
                    target=test["best_actions"],
                    extracted=self._tests[-1]["actions"],
                )
            ],
            chance=test["chance"],
            details={
                "attempts": self._attempts,
                "stopped": self._stopped,
                "tests": self._tests,
                "checkpoints": self._checkpoints,
                "checkpoint_scores": self._scores,
                "bounds": {"worst": test["worst"], "best": test["best"]},
            },
        )

    def oracle_reply(self, turn: Turn) -> str:
        return _answer(self._doc[_phase_of(turn)]["best_actions"])

    def random_reply(self, turn: Turn, rng: Random) -> str:
        game = self._games[_phase_of(turn)]
        return _answer([rng.choice(game.actions) for _ in range(game.rule.max_actions)])

    @property
    def _is_over(self) -> bool:
        return len(self._scores) == len(self._checkpoints)

    @property
    def _phase(self) -> str:
        is_due = self._stopped or len(self._attempts) == self._checkpoints[len(self._scores)]
        return "test" if is_due else "exploration"

    def _question(self) -> Message:
        if self._phase == "test":
            return Message("user", (Text(f"{self._news}\n\n"), self._picture("test"), Text(self._say("test"))))
        request = self._say("attempt")
        if self._history:
            return Message("user", (Text(f"{self._news}\n\n{request}"),))
        return Message("user", (self._picture("exploration"), Text(f"{self._say('introduction')}\n\n{request}")))

    def _take_attempt(self, reply: Reply, reading: Reading) -> Verdict:
        self._history += [self._question(), Message("assistant", (Text(self._shortened(reply, reading)),))]
        if reading.stop:
            self._news = self._say("stopped")
            self._stopped = True
            return "ok"
        points = self._games["exploration"].play(reading.actions)
        if reading.fault:
            self._news = self._say(reading.fault, word=reading.unknown[:_LONGEST_ECHO])
        else:
            self._news = self._say(
                "feedback", results=list(zip(reading.actions, points, strict=True)), total=sum(points)
            )
        self._attempts.append({"actions": list(reading.actions), "points": points, "fault": reading.fault})
        return _VERDICTS[reading.fault]

    def _take_test(self, reading: Reading) -> Verdict:
        fault = "no_answer" if reading.stop else reading.fault
        points = self._games["test"].play(reading.actions)
        worst, best = self._doc["test"]["worst"], self._doc["test"]["best"]
        score = 0.0 if fault else (sum(points) - worst) / (best - worst)
        self._tests.append(
            {
                "after_attempts": len(self._attempts),
                "actions": list(reading.actions),
                "points": points,
                "fault": fault,
                "score": score,
            }
        )
        self._scores += [score] * (len(self._checkpoints) - len(self._scores) if self._stopped else 1)
        return _VERDICTS[fault]

    def _shortened(self, reply: Reply, reading: Reading) -> str:
        """The end of a reply, so that no amount of rambling can outgrow a model's context."""
        text, kept = reply.answer.strip(), self._kept_if_malformed if reading.fault else self._kept
        if len(text) > kept:
            return self._say("shortened_reply", ending=text[-kept:])
        return text or self._say("empty_reply")

    def _picture(self, phase: str) -> Image:
        if phase not in self._pictures:
            self._pictures[phase] = self._stage.image(self._doc, self._doc[f"{phase}_image"])
        return self._pictures[phase]

    def _say(self, template: str, **particulars: Any) -> str:
        """Templates get public facts only, never the document."""
        game = self._games[self._phase]
        facts = {
            "engine": self._doc["definition"]["engine"],
            "arrangement": game.board.arrangement,
            "one_way": game.board.one_way,
            "actions": game.actions,
            "max_actions": game.rule.max_actions,
            "attempt": len(self._attempts) + 1,
            "max_attempts": self._checkpoints[-1],
            "kept_characters": self._kept,
        }
        return self._stage.fill(self._templates[template], facts | particulars).strip()


def _phase_of(turn: Turn) -> str:
    return "test" if turn.branch == "test" else "exploration"


def _answer(actions: Sequence[str]) -> str:
    return f"ACTIONS: {', '.join(actions)}"
