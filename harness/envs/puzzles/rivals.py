"""Whether a puzzle can be learned: its rivals, and the reference learner's attempts to tell them from the truth."""

from dataclasses import dataclass
from random import Random

from harness.envs.puzzles.board import Board
from harness.envs.puzzles.errors import PuzzleError
from harness.envs.puzzles.game import Game, State
from harness.envs.puzzles.learner import Candidate, learn, wander
from harness.envs.puzzles.mutations import Variant, mutants
from harness.envs.puzzles.rule import Rule
from harness.envs.puzzles.search import Solution

VERSION = 1
"""Raise this when a change to the mutations or the learner changes a study: the cache holds earlier ones."""
MIN_RIVALS = 20
_FEWEST_MUTANTS, _MOST_MUTANTS = 100, 600
_PROBES = 6
_BEAM = 3


@dataclass(frozen=True, kw_only=True)
class Study:
    moves: int
    """The size of the exact search of the test board."""
    candidates: int
    rivals: int
    """A lower bound: only those are counted for which a short search finds proof."""
    attempts: list[list[str]]
    is_learned: bool
    confusable: str | None
    """If it isn't, how a rule that is still standing differs from the truth."""

    @property
    def difficulty(self) -> int | None:
        return len(self.attempts) if self.is_learned else None

    @property
    def passes(self) -> bool:
        return self.is_learned and self.rivals >= MIN_RIVALS


class MutantGame(Game):
    """A mutation can make points null or a number too large. That action then does nothing, so the mutant stays in."""

    def act(self, state: State, action: str) -> tuple[State, int]:
        try:
            return super().act(state, action)
        except PuzzleError:
            return state, 0


def study(truth: Variant, exploration: Board, test: Board, rng: Random) -> Study:
    def candidate_of(rule: Rule) -> Candidate:
        return Candidate(MutantGame(rule, exploration), MutantGame(rule, test))

    true = candidate_of(Rule(truth.definition, truth.hidden))
    solution = true.solution = Solution(true.test)
    probes = [solution.best_sequence(), *(wander(true.test, rng) for _ in range(_PROBES))]
    variants = {true: truth}
    behaviours = set()
    for variant, rule in mutants(truth, rng):
        variants[candidate := candidate_of(rule)] = variant
        if proves_rivalry(solution, candidate.test):
            behaviours.add(tuple(tuple(candidate.test.play(probe)) for probe in probes))
        if len(variants) > (_FEWEST_MUTANTS if len(behaviours) >= MIN_RIVALS else _MOST_MUTANTS):
            break
    lesson = learn(list(variants), true.exploration.play, rng)
    is_learned = lesson.answer is not None and sum(true.test.play(lesson.answer)) == solution.best
    standing = [candidate for candidate in variants if candidate in lesson.left]
    return Study(
        moves=solution.size,
        candidates=len(variants),
        rivals=len(behaviours),
        attempts=lesson.attempts,
        is_learned=is_learned,
        confusable=None if is_learned else " and ".join(variants[_most_misleading(standing, solution)].changes),
    )


def _most_misleading(standing: list[Candidate], truth: Solution) -> Candidate:
    """The first that shares no best test sequence with the truth, or else the first that rejects the usual one."""

    def agreement(candidate: Candidate) -> tuple[bool, bool]:
        if (solution := candidate.solution) is None:
            return False, True
        return truth.shares_a_best_sequence(solution), sum(candidate.test.play(truth.best_sequence())) == solution.best

    return min(standing, key=agreement)


def proves_rivalry(truth: Solution, game: Game) -> bool:
    """Whether a beam search finds a sequence that `game` pays more for than for any that is best under the truth."""
    to_beat = _most_for_a_true_best(truth, game)
    totals, actions = {game.start: 0}, game.actions
    for _ in range(game.rule.max_actions):
        onwards: dict[State, int] = {}
        for state in sorted(totals, key=lambda state: -totals[state])[:_BEAM]:
            for action in actions:
                after, points = game.act(state, action)
                if (total := totals[state] + points) > to_beat:
                    return True
                if points or after != state:
                    onwards[after] = max(total, onwards.get(after, total))
        totals = onwards
    return False


def _most_for_a_true_best(truth: Solution, game: Game) -> int:
    totals, finished = {(0, game.start): 0}, []
    for left in range(game.rule.max_actions, 0, -1):
        onwards: dict[tuple[int, State], int] = {}
        for (true_state, state), total in totals.items():
            for action, true_after in truth.best_moves(true_state, left).items():
                after, points = game.act(state, action)
                onwards[true_after, after] = max(total + points, onwards.get((true_after, after), total + points))
        totals = onwards
        finished += [total for (true_state, _), total in totals.items() if truth.may_stop(true_state, left - 1)]
    return max(finished)
