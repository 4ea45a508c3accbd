"""Demonstrations of puzzles, by the reference learners. The oracle knows the rule, so it would teach no exploring.

A test is demonstrated only if the learner can solve it from the attempts so far.
"""

from functools import cached_property
from random import Random
from typing import cast

from harness.api.environment import Turn
from harness.envs.demonstrations import Demonstrator
from harness.suites.vre.environment import written_actions
from harness.suites.vre.hard.checks import game_on, learn, play_test
from harness.suites.vre.hard.environment import QUESTIONS, written_answers
from harness.suites.vre.hard.learner import Belief
from harness.suites.vre.hard.puzzles import GeneratedPuzzleDoc
from harness.suites.vre.learner import Study, study_of
from harness.suites.vre.puzzle_file import PuzzleDoc


class PuzzleDemonstrator(Demonstrator):
    """Makes the learner's attempts, stops, and plays the test as the candidates that are left agree to."""

    def reply(self, turn: Turn) -> str | None:
        given = self.episode.task.spec.get(("environment", "given"))
        if given == "rule":
            return super().reply(turn)
        if turn.branch == "main":
            return written_actions(self._attempts[turn.step]) if turn.step < len(self._attempts) else self._stop()
        return self._test(turn, len(self._attempts) if given == "attempts" else min(turn.step, len(self._attempts)))

    @property
    def _attempts(self) -> list[list[str]]:
        return self._study.attempts

    def _stop(self) -> str | None:
        return "STOP" if self._study.answer else None

    def _test(self, turn: Turn, attempts_seen: int) -> str | None:
        answer = self._study.answer
        return written_actions(answer) if answer and attempts_seen == len(self._attempts) else None

    @cached_property
    def _study(self) -> Study:
        return study_of(cast(PuzzleDoc, self.episode.doc))


class GeneratedPuzzleDemonstrator(PuzzleDemonstrator):
    """Makes the learner's attempts, and answers each test from the rule that it has found by then."""

    @property
    def _attempts(self) -> list[list[str]]:
        return [belief.attempt for belief in self._beliefs]

    def _stop(self) -> str:
        return "STOP"

    def _test(self, turn: Turn, attempts_seen: int) -> str | None:
        # Each test has a new board, and the transcript already has this test's turns.
        test = self._doc["tests"][sum(exchange.turn.branch == "test" for exchange in self.episode.transcript) - 1]
        actions, answers = play_test(self._beliefs[attempts_seen - 1], test)
        if turn.branch == QUESTIONS:
            return written_answers(answers) if answers == [asked["points"] for asked in test["questions"]] else None
        is_best = sum(game_on(self._doc, test).play(actions)) == test["solved"]["best"]
        return written_actions(actions) if is_best else None

    @property
    def _doc(self) -> GeneratedPuzzleDoc:
        return cast(GeneratedPuzzleDoc, self.episode.doc)

    @cached_property
    def _beliefs(self) -> list[Belief]:
        return learn(self._doc, Random(self._doc["learner_seed"]))
