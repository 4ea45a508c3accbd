"""The protocol of a hidden-rule puzzle: explore one board for points, and be tested now and then on another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from random import Random
from statistics import fmean
from typing import ClassVar, Literal, NotRequired, TypedDict, cast

from harness.api.environment import EnvContext, Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Message, Part, Reply, Text
from harness.api.source import Doc
from harness.config.yaml_file import load_yaml
from harness.suites.vre.board import FULL_LEVEL, spellings
from harness.suites.vre.naive import naive_policies
from harness.suites.vre.puzzle_file import PHASES, Phase, PuzzleDoc, game_of, image_name
from harness.suites.vre.replies import Fault, ParsedActions, read_actions
from harness.suites.vre.rule import PuzzleGame
from harness.utils.errors import UsageError

BoardFormat = Literal["pictures", "descriptions"]
Given = Literal["nothing", "attempts", "rule"]
"""What the model gets in place of exploring."""

_VERDICTS: Mapping[Fault | None, Verdict] = {
    None: "ok",
    "no_answer": "unparsed",
    "unknown_action": "illegal",
    "too_many": "illegal",
    "truncated": "truncated",
}
_LONGEST_ECHO = 12
_BEFORE_VERSION_3 = {"shortened_reply": "[...] {ending}", "empty_reply": "[no reply]"}
"""What saved runs of those versions have in the model's turns. They are scored again only if their prompts match."""


class AttemptRecord(TypedDict):
    """One attempt on the exploration board."""

    actions: list[str]
    points: list[int]
    fault: Fault | None


class TestRecord(AttemptRecord):
    """One attempt on the test board."""

    after_attempts: int
    score: float
    """(total - worst) / (best - worst), or 0 if the reply had a fault."""


class ScoreBounds(TypedDict):
    """The lowest and the highest total on the test board."""

    worst: int
    best: int


class PuzzleDetails(TypedDict):
    """The `details` of an episode's outcome, which are saved with its sample."""

    given: NotRequired[Given]
    """Older samples lack it, and were given nothing."""
    attempts: list[AttemptRecord]
    stopped: bool
    """Whether the model chose to stop exploring."""
    tests: list[TestRecord]
    checkpoints: list[int]
    checkpoint_scores: list[float]
    """After a stop, the last test's score counts for every later checkpoint."""
    bounds: ScoreBounds


class _ProtocolFacts(TypedDict):
    """The settings that every template can read."""

    boards: BoardFormat
    given: Given
    max_attempts: int
    kept_characters: int


class HiddenRuleEnvironment(Environment):
    """The episode of one puzzle. Tests branch off the conversation, which goes on as if they hadn't happened."""

    schema = "hidden_rule"
    uses_seed = False
    metrics: ClassVar[Sequence[str]] = ("mean_score", "final_score", "solved")

    def __init__(
        self,
        context: EnvContext,
        *,
        boards: BoardFormat = "pictures",
        given: Given = "nothing",
        templates: Mapping[str, str] | None = None,
        checkpoints: Sequence[int] = (2, 4, 6, 8, 10),
        kept_characters: int = 1000,
        kept_characters_if_malformed: int = 100,
    ) -> None:
        self._context = context
        self._given = given
        self._templates = {**shipped_templates(), **(templates or {})}
        self._checkpoints = sorted(checkpoints)
        self._kept = kept_characters
        self._kept_if_malformed = kept_characters_if_malformed
        self._settings: _ProtocolFacts = {
            "boards": boards,
            "given": given,
            "max_attempts": self._checkpoints[-1],
            "kept_characters": kept_characters,
        }

    def reset(self, doc: Doc, seed: int) -> None:
        """Nothing here is random: the document holds all that was drawn."""
        self._load(cast("PuzzleDoc", doc))
        self._history: list[Message] = []
        """The main conversation, up to the model's last reply. If that was empty, it ends with our message."""
        self._feedback = ""
        """What the model is told about that reply, on whichever branch comes next."""
        self._attempts: list[AttemptRecord] = []
        self._tests: list[TestRecord] = []
        self._scores: list[float] = []
        """One for each checkpoint that is settled."""
        self._stopped = False

    def turns(self) -> Sequence[Turn]:
        if self._is_over:
            return []
        branch = "test" if self._phase == "test" else "main"
        messages, step = self._with_question(), len(self._attempts) + self._stopped
        # A test always follows an attempt, and nothing follows from a test.
        return [Turn(messages=messages, step=step, branch=branch, is_continued=branch == "main")]

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        (reply,) = replies
        game = self._games[self._phase]
        if reply.truncated:
            parsed = ParsedActions(fault="truncated")
        else:
            parsed = read_actions(reply.answer, spellings(game.rule.engine, game.board), game.rule.max_actions)
        return [self._take_test(parsed) if self._phase == "test" else self._take_attempt(reply, parsed)]

    def outcome(self) -> Outcome:
        test = self._doc["test"]
        details: PuzzleDetails = {
            "given": self._given,
            "attempts": self._attempts,
            "stopped": self._stopped,
            "tests": self._tests,
            "checkpoints": self._checkpoints,
            "checkpoint_scores": self._scores,
            "bounds": {"worst": test["worst"], "best": test["best"]},
        }
        final = self._scores[-1]
        return Outcome(
            scores=[
                Score(
                    metrics={"mean_score": fmean(self._scores), "final_score": final, "solved": float(final == 1)},
                    target=test["best_actions"],
                    extracted=self._tests[-1]["actions"],
                )
            ],
            chance=test["chance"],
            naive=max(test["naive"].values()) if "naive" in test else None,
            details=details,
        )

    def oracle_reply(self, turn: Turn) -> str:
        """The oracle needs no attempt, but makes one so that a dry run tries the templates for exploring."""
        phase = _phase_of(turn)
        return (
            "STOP" if phase == "exploration" and self._attempts else written_actions(self._doc[phase]["best_actions"])
        )

    def random_reply(self, turn: Turn, rng: Random) -> str:
        game = self._games[_phase_of(turn)]
        return written_actions([rng.choice(game.actions) for _ in range(game.rule.max_actions)])

    def naive_reply(self, turn: Turn, rng: Random) -> str:
        """Stop at once, and play the policy with the highest mean score on this test board."""
        if _phase_of(turn) == "exploration":
            return "STOP"
        scores = self._doc["test"]["naive"]
        return written_actions(naive_policies(self._games["test"])[max(scores, key=scores.__getitem__)](rng))

    def _load(self, doc: PuzzleDoc) -> None:
        self._doc = doc
        self._games = {phase: game_of(doc, phase) for phase in PHASES}
        self._prompts = {
            phase: _PromptBuilder(self._context, self._templates, self._settings, doc, phase, game)
            for phase, game in self._games.items()
        }

    @property
    def _is_over(self) -> bool:
        return len(self._scores) == len(self._checkpoints)

    @property
    def _may_explore(self) -> bool:
        return self._given == "nothing" and not self._stopped

    @property
    def _phase(self) -> Phase:
        is_due = not self._may_explore or len(self._attempts) == self._checkpoints[len(self._scores)]
        return "test" if is_due else "exploration"

    def _with_question(self) -> tuple[Message, ...]:
        """The conversation and the next question, which joins our last message if the reply to that was empty."""
        question = self._question()
        if not self._history or self._history[-1].role != "user":
            return (*self._history, question)
        *earlier, unanswered = self._history
        return (*earlier, Message("user", (*unanswered.parts, Text("\n\n"), *question.parts)))

    def _question(self) -> Message:
        if self._phase == "test":
            board = self._prompts["test"].board(is_first=self._given == "rule")
            return Message("user", (*self._before_test(), board, Text(self._text("test"))))
        request = self._text("attempt")
        if self._history:
            return Message("user", (Text(f"{self._feedback}\n\n{request}"),))
        board = self._prompts["exploration"].board(is_first=True)
        return Message("user", (board, Text(f"{self._text('introduction')}\n\n{request}")))

    def _before_test(self) -> tuple[Part, ...]:
        """The feedback on the model's last attempt, or what it is given in place of exploring."""
        if self._given == "nothing":
            return (Text(f"{self._feedback}\n\n"),)
        if self._given == "rule":
            return (Text(f"{self._text('given_rule', rule=self._doc['hidden_rule'])}\n\n"),)
        if "reference_attempts" not in self._doc:
            raise UsageError(
                "`given: attempts` needs the reference learner's attempts. Add `guided: true` to doc_source."
            )
        prompts = self._prompts["exploration"]
        attempts = [
            prompts.text("feedback", attempt=number, **self._results(actions))
            for number, actions in enumerate(self._doc["reference_attempts"], start=1)
        ]
        return prompts.board(is_first=True), Text(f"{prompts.text('given_attempts', attempts=attempts)}\n\n")

    def _take_attempt(self, reply: Reply, parsed: ParsedActions) -> Verdict:
        self._history = list(self._with_question())
        if said := self._shortened(reply, parsed):  # Providers refuse an empty message.
            self._history.append(Message("assistant", (Text(said),)))
        if parsed.stop:
            self._feedback = self._text("stopped")
            self._stopped = True
            return "ok"
        points = self._games["exploration"].play(parsed.actions)
        if parsed.fault:
            self._feedback = self._text(parsed.fault, word=parsed.unknown[:_LONGEST_ECHO])
        else:
            self._feedback = self._text("feedback", **self._results(parsed.actions))
        self._attempts.append({"actions": list(parsed.actions), "points": points, "fault": parsed.fault})
        return _VERDICTS[parsed.fault]

    def _results(self, actions: Sequence[str]) -> dict[str, object]:
        """The values that the `feedback` template gets for an attempt."""
        points = self._games["exploration"].play(actions)
        return {"results": list(zip(actions, points, strict=True)), "total": sum(points)}

    def _take_test(self, parsed: ParsedActions) -> Verdict:
        fault: Fault | None = "no_answer" if parsed.stop else parsed.fault
        points = self._games["test"].play(parsed.actions)
        worst, best = self._doc["test"]["worst"], self._doc["test"]["best"]
        score = 0.0 if fault else (sum(points) - worst) / (best - worst)
        self._tests.append(
            {
                "after_attempts": len(self._attempts),
                "actions": list(parsed.actions),
                "points": points,
                "fault": fault,
                "score": score,
            }
        )
        self._scores += [score] * (1 if self._may_explore else len(self._checkpoints) - len(self._scores))
        return _VERDICTS[fault]

    def _shortened(self, reply: Reply, parsed: ParsedActions) -> str:
        """The end of a reply, so that no amount of rambling can outgrow a model's context.

        By default nothing marks the cut, since a model imitates what it finds in its own turns.
        """
        text, kept = reply.answer.strip(), self._kept_if_malformed if parsed.fault else self._kept
        if text and len(text) <= kept:
            return text
        name = "shortened_reply" if text else "empty_reply"
        if name in self._templates:
            return self._text(name, ending=text[-kept:])
        if "naive" not in self._doc["test"]:
            return _BEFORE_VERSION_3[name].format(ending=text[-kept:])
        return text[-kept:].lstrip()

    def _text(self, template: str, **values: object) -> str:
        return self._prompts[self._phase].text(template, attempt=len(self._attempts) + 1, **values)


@dataclass
class _PromptBuilder:
    """Builds what the player is shown for one board: the templates filled in, and the board itself."""

    context: EnvContext
    templates: Mapping[str, str]
    settings: _ProtocolFacts
    doc: PuzzleDoc
    phase: Phase
    game: PuzzleGame

    def text(self, template: str, **values: object) -> str:
        """Fill a template. It gets public facts only, never the document."""
        return self._fill(template, {**self._facts, **values})

    def board(self, *, is_first: bool) -> Part:
        """The board as a picture or a description. The first description in a conversation comes with the legend."""
        if self.settings["boards"] == "pictures":
            return self._picture
        legend = f"{self.text('legend', full_level=FULL_LEVEL)}\n\n" if is_first else ""
        description = self.doc["test_image_description" if self.phase == "test" else "exploration_image_description"]
        return Text(f"{legend}{self.text('description', phase=self.phase, description=description)}\n\n")

    @cached_property
    def _picture(self) -> Part:
        return self.context.image(self.doc, image_name(self.doc, self.phase))

    @cached_property
    def _facts(self) -> dict[str, object]:
        facts: dict[str, object] = {
            **self.settings,
            "engine": self.doc["definition"]["engine"],
            "arrangement": self.game.board.arrangement,
            "one_way": self.game.board.one_way,
            "actions": self.game.actions,
            "max_actions": self.game.rule.max_actions,
        }
        return facts | {"controls": self._fill("controls", facts)}

    def _fill(self, template: str, facts: Mapping[str, object]) -> str:
        return self.context.fill(self.templates[template], facts).strip()


@cache
def shipped_templates() -> Mapping[str, str]:
    """The default prompt templates.

    They aren't in the tasks' files, since a task that sets one parameter replaces its whole `environment`.
    """
    return load_yaml(Path(str(files("harness.tasks"))) / "vre" / "_templates.yaml").data


def _phase_of(turn: Turn) -> Phase:
    return "test" if turn.branch == "test" else "exploration"


def written_actions(actions: Sequence[str]) -> str:
    """A well-formed reply with these actions."""
    return f"ACTIONS: {', '.join(actions)}"
