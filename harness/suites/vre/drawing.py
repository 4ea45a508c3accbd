"""Drawing the two boards of a puzzle: a fair pair, whose test board rewards knowing the whole rule and little else.

Boards are drawn until a pair passes every check. If none does, the error counts the reasons. Hill climbing then
improves the test board, for a fixed number of moves searched. It tries new boards, moves pieces, and deals their traits
unevenly. Each step must pass the same checks.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import cast

from harness.suites.vre.board import ENGINES, VISIBLE_TRAITS, Board, PuzzleError
from harness.suites.vre.board_edits import enlarged, moved, rearranged, redealt, relabelled
from harness.suites.vre.clauses import MAX_WITHOUT_CLAUSE, rules_to_beat, score_of, solved_under
from harness.suites.vre.expressions import HiddenValues
from harness.suites.vre.generation import random_board, random_hidden_values
from harness.suites.vre.naive import Policy, naive_policies, seen_by
from harness.suites.vre.rule import BoardSpec, PuzzleDefinition, PuzzleGame, Rule, names_in
from harness.suites.vre.solver import MAX_MOVES, Solution

DRAW_VERSION = 2
"""Raise this when a change here or in what it calls draws other boards: the cache holds earlier ones."""
MAX_CHANCE = 0.5
"""The most that random play may score on a board."""
_MAX_BOARDS = 2000
_MOST_PARTNERS = 16
"""The number of earlier boards that each new one is paired with."""
_MAX_MOVES_IN_ALL = 10 * MAX_MOVES

_CLAUSE_PENALTY = 0.08
_SHORTFALL_PENALTY = 0.3
"""Times the score above `MAX_WITHOUT_CLAUSE`, which rewards progress towards needing a clause."""
_EFFORT_OF_DRAWING, _EFFORT_OF_PLAY = 15, 3
_RELABELLINGS = 8
_PLAYS, _FIRST_PLAYS = 120, 16
_NOISE = 0.04
"""How far the first plays may be over the cost to beat before the rest are skipped."""


@dataclass(frozen=True, kw_only=True)
class Draw:
    """The hidden values and the two solved boards of a puzzle."""

    hidden: HiddenValues
    exploration: Solution
    test: Solution


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What the search for a test board starts from, and when it ends."""

    start: Board | None = None
    """A good board to begin with. It is relabelled at random, which also suits it to other hidden values."""
    naive: float = 0.15
    """The search gains nothing below this naive score."""
    effort: int = 25_000
    """It ends after so many moves searched. Time is never measured, so that every machine finds the same board."""
    fresh_share: float = 0.3
    """The share of the effort that goes into new boards."""
    min_changes: int = 0
    """It goes on from a good board until it has made so many changes that are no worse."""


def draw_puzzle(definition: PuzzleDefinition, rng: Random, aim: Aim, hidden: HiddenValues | None = None) -> Draw:
    """Draw a fair pair of boards, and the hidden values unless they are given. Then search for a better test board."""
    hidden = random_hidden_values(definition.get("hidden", {}), rng) if hidden is None else hidden
    rule = Rule(definition, hidden)
    _check_hidden_is_used(definition)
    exploration, test = _fair_pair(rule, definition["board"], rng)
    return improved(definition, Draw(hidden=hidden, exploration=exploration, test=test), rng, aim)


def improved(definition: PuzzleDefinition, draw: Draw, rng: Random, aim: Aim) -> Draw:
    """The draw with the best test board that the search finds."""
    shorter = list(rules_to_beat(definition, draw.hidden).values())
    try:
        return replace(draw, test=_TestSearch(definition, draw, shorter, rng, aim).improve(draw.test))
    except PuzzleError as error:  # The rest of the file has already drawn two boards.
        raise PuzzleError(("test_board",), str(error)) from error


def spec_for_test(definition: PuzzleDefinition) -> BoardSpec:
    """The `board` section as the search for a test board uses it: roomier and less generous, then with `test_board`."""
    spec = definition["board"]
    if ENGINES[definition["engine"]].control == "avatar":
        spec = enlarged(spec)
    min_best = math.ceil(spec.get("min_best", 1) / 2)
    return cast("BoardSpec", {**spec, "min_best": min_best, **definition.get("test_board", {})})


class _TestSearch:
    """Hill climbing towards a test board on which naive play scores little, and every clause is needed."""

    def __init__(self, definition: PuzzleDefinition, draw: Draw, shorter: list[Rule], rng: Random, aim: Aim) -> None:
        self._exploration, self._shorter, self._rng, self._aim = draw.exploration, shorter, rng, aim
        self._has_avatar = draw.exploration.game.board.start is not None
        self._spec = spec_for_test(definition)
        self._rule = Rule({**definition, "board": self._spec}, draw.hidden)
        self._traits = _traits_to_deal(definition)
        self._weight = 1 + 2 * list(names_in(definition["rule"])).count("places")
        """The effort of one move. A loop over all the places is slow."""
        self._effort = 0
        self._plays: dict[object, tuple[Random, list[list[str]]]] = {}

    def improve(self, test: Solution) -> Solution:
        aim = self._aim
        starts = [] if aim.start is None else [aim.start]
        starts += [relabelled(start, self._spec, self._rng) for start in starts * _RELABELLINGS]
        lowest, seen, changes = self._cost(test, math.inf), {test.game.board}, 0
        while starts or (self._effort < aim.effort and (lowest > aim.naive or changes < aim.min_changes)):
            self._effort += _EFFORT_OF_DRAWING
            if (board := starts.pop(0) if starts else self._next_board(test)) in seen:
                continue
            seen.add(board)
            if (other := self._solved(board)) and (cost := self._cost(other, lowest)) <= lowest:
                test, lowest, changes = other, cost, changes + (not starts)
        return test

    def _next_board(self, test: Solution) -> Board:
        """New boards at first, and then changes to the best so far."""
        board, rng = test.game.board, self._rng
        can_move = board.arrangement == "scatter" and len(board.places) < board.width * board.height
        is_early = self._effort < self._aim.fresh_share * self._aim.effort
        if is_early or not (self._traits or can_move or rng.random() < 0.5):
            self._effort += _EFFORT_OF_DRAWING
            return random_board(self._spec, rng, with_avatar=self._has_avatar)
        if can_move and rng.random() < (0.3 if self._traits else 0.8):
            return moved(board, rng)
        if not self._traits or rng.random() < 0.4:
            return rearranged(board, rng)
        return redealt(board, self._spec, self._traits, _touched(test) if rng.random() < 0.7 else (), rng)

    def _solved(self, board: Board) -> Solution | None:
        """The solution of a board, if it is fair as the test."""
        try:
            game = PuzzleGame(self._rule, board)
            if _fault_of_board(game):
                return None
            solution = Solution(game)
        except PuzzleError:  # The author vouched only for the boards of the `board` section.
            self._effort += self._aim.effort // 10
            return None
        self._effort += solution.live_moves * self._weight
        is_unfair = _fault_of_totals(solution, self._spec) or _fault_of_pair(self._exploration, solution)
        return None if is_unfair else solution

    def _cost(self, test: Solution, to_beat: float) -> float:
        """The naive score, plus a penalty for each clause that isn't needed. Infinite once it is past `to_beat`."""
        policies = naive_policies(test.game)
        if (rough := self._naive_cost(test, policies, _FIRST_PLAYS) - _NOISE) > to_beat:
            return math.inf
        penalty = 0.0
        for rule in list(self._shorter):
            believed = solved_under(rule, test.game.board)
            self._effort += believed.live_moves * self._weight if believed else self._aim.effort
            if (shortfall := score_of(believed, test) - MAX_WITHOUT_CLAUSE) > 0:
                penalty += _CLAUSE_PENALTY + _SHORTFALL_PENALTY * shortfall
                self._shorter.sort(key=lambda other: other is not rule)  # It is the likeliest to fail the next board.
                if max(rough, self._aim.naive) + penalty > to_beat:
                    return math.inf
        return max(self._aim.naive, self._naive_cost(test, policies, _PLAYS)) + penalty

    def _naive_cost(self, test: Solution, policies: Mapping[str, Policy], count: int) -> float:
        """Boards that look alike to a policy get the same plays, so that noise doesn't decide between them."""
        scores = []
        for name, policy in policies.items():
            rng, plays = self._plays.setdefault((name, seen_by(name, test.game.board)), (Random(1), []))
            self._effort += _EFFORT_OF_PLAY * max(0, count - len(plays))
            plays += [policy(rng) for _ in range(count - len(plays))]
            scores.append(test.score(fmean(map(test.total, plays))))
        return 0.85 * max(scores) + 0.15 * fmean(scores)  # The mean rewards progress on any policy.


def _traits_to_deal(definition: PuzzleDefinition) -> list[str]:
    """The traits that matter. Numbers that the rule compares stay distinct, since exploring may show no tie."""
    rule = str(definition["rule"])
    needed = ENGINES[definition["engine"]].needs
    compares = any(f"'{operator}'" in rule for operator in ("less", "at_most", "least", "most"))
    read = [trait for trait in VISIBLE_TRAITS if f"{trait}'" in rule or trait == needed]
    return [trait for trait in read if not (trait == "number" and compares)]


def _touched(solution: Solution) -> set[object]:
    """The places and links that a best sequence acts on."""
    game, touched = solution.game, set[object]()
    state, arguments = game.start, game.rule.engine.actions(game.board)
    for action in solution.best_sequence():
        argument = arguments[game.rule.remapping.get(action, action)]
        if move := game.rule.engine.move(game.board, state.pieces, state.position, argument):
            touched |= {move.here, move.link}
        state, _ = game.act(state, action)
    return touched


def _fair_pair(rule: Rule, spec: BoardSpec, rng: Random) -> tuple[Solution, Solution]:
    """Draw boards until two of them pass every check, as the exploration board and the test board."""
    accepted: list[Solution] = []
    faults: Counter[str] = Counter()
    boards = moves = 0
    while boards < _MAX_BOARDS and moves < _MAX_MOVES_IN_ALL:
        boards += 1
        game = PuzzleGame(rule, random_board(spec, rng, with_avatar=rule.engine.control == "avatar"))
        if fault := _fault_of_board(game):
            faults[fault] += 1
            continue
        solution = Solution(game)
        moves += solution.size
        if fault := _fault_of_totals(solution, spec):
            faults[fault] += 1
            continue
        for earlier in accepted[-_MOST_PARTNERS:]:
            for exploration, test in ((earlier, solution), (solution, earlier)):
                if not (fault := _fault_of_pair(exploration, test)):
                    return exploration, test
                faults[fault] += 1
        accepted.append(solution)
    found = "; ".join(f"{count:,} times, {fault}" for fault, count in faults.most_common())
    raise PuzzleError(
        ("board",), f"No two of {boards:,} boards make a fair puzzle: {found}. Change the board or the points."
    )


def _check_hidden_is_used(definition: PuzzleDefinition) -> None:
    """`hidden_info` is derived from the `hidden` section, so an unused entry would mislabel the puzzle."""
    used = set(names_in(definition["rule"]))
    for name, entry in definition.get("hidden", {}).items():
        if entry["kind"] != "remapping" and f"hidden.{name}" not in used:
            raise PuzzleError(("hidden", name), f"The rule never reads hidden.{name}. Use it or remove it.")


def _fault_of_board(game: PuzzleGame) -> str | None:
    board = game.board
    if board.arrangement == "grid" and len(board.hops[0]) < len(board.places):
        return "walls cut the grid in two"
    if not game.meets_requirement():
        return "`require` didn't hold"
    return None


def _fault_of_totals(solution: Solution, spec: BoardSpec) -> str | None:
    min_best, max_chance = spec.get("min_best", 1), spec.get("max_chance", MAX_CHANCE)
    if solution.best == solution.worst:
        return "every sequence had the same total"
    if solution.best < min_best:
        return f"the best total was under {min_best}"
    if solution.chance > max_chance:
        return f"random play scored over {max_chance}"
    return None


def _fault_of_pair(exploration: Solution, test: Solution) -> str | None:
    if not test.game.cases <= exploration.game.cases:
        return "the test needed a case of the rule that exploring couldn't show"
    if exploration.shares_a_best_sequence(test):
        return "one sequence was best on both boards"
    return None
