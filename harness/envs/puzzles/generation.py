"""Drawing a puzzle from its definition: hidden information, and two boards that make a fair test of learning it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from harness.envs.puzzles.dealing import deal_board, deal_hidden
from harness.envs.puzzles.errors import PuzzleError
from harness.envs.puzzles.game import Game
from harness.envs.puzzles.rule import Rule, names_in
from harness.envs.puzzles.search import MAX_MOVES, Solution

MAX_CHANCE = 0.5
_MAX_BOARDS = 2000
_MOST_PARTNERS = 16
_MAX_MOVES_IN_ALL = 10 * MAX_MOVES


@dataclass(frozen=True, kw_only=True)
class Puzzle:
    hidden: Mapping[str, Any]
    exploration: Solution
    test: Solution


def draw_puzzle(definition: Mapping[str, Any], rng: Random) -> Puzzle:
    """Draw boards until two of them pass every check. `definition` has passed its schema."""
    spec = definition["board"]
    hidden = deal_hidden(definition.get("hidden", {}), rng)
    rule = Rule(definition, hidden)
    _check_hidden_is_used(definition)
    fit: list[Solution] = []
    faults: Counter[str] = Counter()
    boards = moves = 0
    while boards < _MAX_BOARDS and moves < _MAX_MOVES_IN_ALL:
        boards += 1
        game = Game(rule, deal_board(spec, rng, with_avatar=rule.engine.control == "avatar"))
        if fault := _fault_of_board(game):
            faults[fault] += 1
            continue
        solution = Solution(game)
        moves += solution.size
        if fault := _fault_of_totals(solution, spec):
            faults[fault] += 1
            continue
        for earlier in fit[-_MOST_PARTNERS:]:
            for exploration, test in ((earlier, solution), (solution, earlier)):
                if not (fault := _fault_of_pair(exploration, test)):
                    return Puzzle(hidden=hidden, exploration=exploration, test=test)
                faults[fault] += 1
        fit.append(solution)
    found = "; ".join(f"{count:,} times, {fault}" for fault, count in faults.most_common())
    raise PuzzleError(
        ("board",), f"No two of {boards:,} boards make a fair puzzle: {found}. Change the board or the points."
    )


def _check_hidden_is_used(definition: Mapping[str, Any]) -> None:
    """`hidden_info` is derived from the `hidden` section, so an idle entry would mislabel the puzzle."""
    used = set(names_in(definition["rule"]))
    for name, secret in definition.get("hidden", {}).items():
        if secret["kind"] != "remapping" and f"hidden.{name}" not in used:
            raise PuzzleError(("hidden", name), f"The rule never reads hidden.{name}. Use it or remove it.")


def _fault_of_board(game: Game) -> str | None:
    board = game.board
    if board.arrangement == "grid" and len(board.hops[0]) < len(board.places):
        return "walls cut the grid in two"
    if not game.meets_requirement():
        return "`require` didn't hold"
    return None


def _fault_of_totals(solution: Solution, spec: Mapping[str, Any]) -> str | None:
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
