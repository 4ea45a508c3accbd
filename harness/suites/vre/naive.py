"""Policies that never explore. Each sees only the board and what its actions normally do, and breaks ties at random.

- `no_repeats` makes a legal move to the place, or on the link, that it has used least.
- `longest_path` follows one of the pawn's longest paths that visit no place twice.
- `largest_numbers` takes the move with the largest number, of those that `no_repeats` allows.
- `rarest_pieces` takes, of the same moves, the one to the piece whose traits the fewest other pieces share.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property
from random import Random
from statistics import fmean
from typing import NamedTuple

from harness.suites.vre.board import Board, Move, PuzzleEngine
from harness.suites.vre.rule import PuzzleGame
from harness.suites.vre.solver import Solution

Policy = Callable[[Random], list[str]]

BASIC_POLICIES = ("no_repeats", "longest_path", "largest_numbers")
POLICIES = (*BASIC_POLICIES, "rarest_pieces")
"""The last is for boards whose traits were dealt unevenly, where a piece that stands out may be one that pays."""


class _Option(NamedTuple):
    """An action, as it looks on the board."""

    action: str
    target: object
    """What doing it again would repeat: its place, or for a swap or a pour its link."""
    number: int
    """The numbers on its piece and its link, added up."""
    rarity: float
    """The fewer pieces share its piece's traits, the higher. An empty place is lowest."""


def naive_policies(game: PuzzleGame) -> Mapping[str, Policy]:
    """The policies by name. One is left out where it would be `no_repeats` again."""
    board, player = game.board, _Player(game.rule.engine, game.board, game.rule.max_actions)
    policies: dict[str, Policy] = {"no_repeats": lambda rng: player.play(rng)}
    if board.start is not None and player.longest_paths[0]:
        policies["longest_path"] = player.longest_path
    if any(piece.number for piece in board.pieces) or any(link.number for link in board.links):
        policies["largest_numbers"] = lambda rng: player.play(rng, lambda option: option.number)
    if len(set(player.rarities)) > 1:
        policies["rarest_pieces"] = lambda rng: player.play(rng, lambda option: option.rarity)
    return policies


def seen_by(name: str, board: Board) -> Hashable:
    """All of a board that a policy's play depends on."""
    paths = board.places, board.start, tuple(link[:2] for link in board.links)
    legal = tuple((piece.lit is None, piece.facing is None, piece.level) for piece in board.pieces)
    if name == "largest_numbers":
        return paths, legal, tuple(thing.number for things in (board.pieces, board.links) for thing in things)
    return (paths, legal, _rarities(board)) if name == "rarest_pieces" else (paths, legal)


def _rarities(board: Board) -> tuple[float, ...]:
    """For each place, minus the mean number of pieces that share one of its piece's traits."""
    traits = [piece.visible().items() for piece in board.pieces]
    counts = Counter(trait for own in traits for trait in own)
    return tuple(-sum(counts[trait] for trait in own) / len(own) if own else -len(traits) for own in traits)


def naive_scores(solution: Solution, rng: Random, plays: int, names: Collection[str] = POLICIES) -> dict[str, float]:
    """The mean score of each policy over so many plays. The bounds must differ."""
    return {
        name: solution.score(fmean(solution.total(policy(rng)) for _ in range(plays)))
        for name, policy in naive_policies(solution.game).items()
        if name in names
    }


class _Player:
    """Plays a board as if it had no hidden rule."""

    def __init__(self, engine: PuzzleEngine, board: Board, max_actions: int) -> None:
        self._engine, self._board, self._max_actions = engine, board, max_actions
        self._arguments = engine.actions(board)
        self.rarities = _rarities(board)
        self._options: dict[int | None, list[_Option]] = {}

    def play(
        self, rng: Random, appeal: Callable[[_Option], float] = lambda _: 0, *, opening: Sequence[str] = ()
    ) -> list[str]:
        """Use every action, each on the legal move that repeats least and then has the most appeal."""
        pieces, position = self._board.pieces, self._board.start
        visits: dict[object, int] = {position: 1}
        sequence: list[str] = []
        for step in range(self._max_actions):
            options = sorted(
                self._options_from(position),
                key=lambda option: (visits.get(option.target, 0), -appeal(option), rng.random()),
            )
            for option in options:
                if step < len(opening) and option.action != opening[step]:
                    continue
                if move := self._engine.move(self._board, pieces, position, self._arguments[option.action]):
                    pieces, position = move.pieces, None if position is None else move.here
                    visits[option.target] = visits.get(option.target, 0) + 1
                    sequence.append(option.action)
                    break
        return sequence or [next(iter(self._arguments))]

    def longest_path(self, rng: Random) -> list[str]:
        """Follow one of the longest paths that visit no place twice, and go on from its end if actions are left."""
        path = rng.choice(self.longest_paths)
        return list(path) if len(path) == self._max_actions else self.play(rng, opening=path)

    @cached_property
    def longest_paths(self) -> list[tuple[str, ...]]:
        paths: list[tuple[tuple[str, ...], tuple[object, ...]]] = [((), (self._board.start,))]
        for _ in range(self._max_actions):
            longer = [
                ((*actions, option.action), (*places, option.target))
                for actions, places in paths
                for option in self._options_from(places[-1])  # type: ignore[arg-type]
                if option.target not in places
            ]
            paths = longer or paths
        return [actions for actions, _ in paths]

    def _options_from(self, position: int | None) -> list[_Option]:
        if position not in self._options:
            # Whether a tank can pour changes in play, so here every tank is half full.
            pieces = tuple(piece if piece.level is None else piece._replace(level=1) for piece in self._board.pieces)
            moves = {
                action: self._engine.move(self._board, pieces, position, argument)
                for action, argument in self._arguments.items()
            }
            self._options[position] = [self._option(action, move) for action, move in moves.items() if move]
        return self._options[position]

    def _option(self, action: str, move: Move) -> _Option:
        target = move.link if move.link and self._board.start is None else move.here
        numbers = self._board.pieces[move.here].number, move.link and move.link.number
        return _Option(action, target, sum(number or 0 for number in numbers), self.rarities[move.here])
