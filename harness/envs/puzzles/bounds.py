"""A second opinion on a document's bounds, from plain play."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product

from harness.api.source import Doc
from harness.envs.puzzles.board import Board
from harness.envs.puzzles.game import Game
from harness.envs.puzzles.generation import MAX_CHANCE
from harness.envs.puzzles.rule import Rule
from harness.envs.puzzles.search import Solution

_MOST_SEQUENCES = 1100


def faults_of_bounds(doc: Doc) -> Iterator[str]:
    """Drawing a puzzle should rule out every one of these."""
    test, limit = doc["test"], doc["definition"]["max_actions"]
    game = _test_game(doc, limit)
    if test["worst"] >= test["best"]:
        yield "The bounds of the test board don't differ."
    if sum(game.play(test["best_actions"])) != test["best"]:
        yield "The best sequence doesn't earn the best total."
    if test["chance"] > MAX_CHANCE:
        yield f"Random play scores {test['chance']:.2f}, which is over {MAX_CHANCE}."
    replay = doc["exploration"]["best_actions"]
    if set(replay) <= set(game.actions) and sum(game.play(replay)) >= test["best"]:
        yield "The best exploration sequence is best on the test board too."
    length = max(length for length in range(1, limit + 1) if len(game.actions) ** length <= _MOST_SEQUENCES)
    short = Solution(_test_game(doc, length))
    worst, best, random_total = brute_force(short.game)
    is_inside = test["worst"] <= worst and best <= test["best"]
    if not is_inside or (short.worst, short.best, short.random_total) != (worst, best, random_total):
        yield f"The search and brute force disagree on sequences of up to {length} actions."


def brute_force(game: Game) -> tuple[int, int, Fraction]:
    """The worst and the best total of any sequence, and the mean of those of full length."""
    plays = [game.play(actions) for actions in product(game.actions, repeat=game.rule.max_actions)]
    totals = {sum(points[:length]) for points in plays for length in range(1, len(points) + 1)}
    return min(totals), max(totals), Fraction(sum(map(sum, plays)), len(plays))


def _test_game(doc: Doc, max_actions: int) -> Game:
    rule = Rule({**doc["definition"], "max_actions": max_actions}, doc["hidden_values"])
    return Game(rule, Board.from_description(doc["test"]["board"]))
