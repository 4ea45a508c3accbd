"""What the grid games share: two players who move at once, pieces that reappear, and a tally of events."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from random import Random
from typing import ClassVar

from harness.envs.games.counts import check_counts
from harness.envs.games.game import SEATS, Frame, Game, View

Cell = Sequence[int]
"""x and y, from the bottom left."""

COLOURS = ("red", "blue")
PLAYERS = ("red player", "blue player")
MOVES = {"<STAY>": (0, 0), "<RIGHT>": (1, 0), "<LEFT>": (-1, 0), "<UP>": (0, 1), "<DOWN>": (0, -1)}


def distance(first: Cell, second: Cell) -> int:
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


def moved(cell: Cell, action: str, size: int) -> Cell:
    """Walking into a wall is staying."""
    return [min(max(start + change, 0), size - 1) for start, change in zip(cell, MOVES[action], strict=True)]


def steps_toward(cell: Cell, goal: Cell, size: int) -> list[str]:
    """The first moves of the shortest ways there. At the goal, staying."""
    nearer = [action for action in MOVES if distance(moved(cell, action, size), goal) < distance(cell, goal)]
    return nearer or ["<STAY>"]


def nearest(cell: Cell, goals: Sequence[Cell]) -> list[Cell]:
    least = min(distance(cell, goal) for goal in goals)
    return [goal for goal in goals if distance(cell, goal) == least]


class GridGame(Game):
    items: ClassVar[tuple[str, ...]]
    """The pieces beside the players. A piece is known by its index in `PLAYERS + items`, so a player by its seat."""
    payoffs: ClassVar[Mapping[str, tuple[int, int]]]
    """What each event pays to red and to blue."""
    steps_per_second = 3

    def __init__(self, seed: int, grid_size: int = 5, max_steps: int = 50) -> None:
        check_counts("doc_source.rules", 10, least=3, grid_size=grid_size)
        check_counts("doc_source.rules", 1000, max_steps=max_steps)
        self._size, self._horizon, self._step = grid_size, max_steps, 0
        self._rng = Random(seed)
        self._kinds = PLAYERS + self.items
        self._cells: list[Cell] = self._rng.sample(self._cells_without([]), len(self._kinds))
        self._tally: Counter[str] = Counter()

    def acting(self) -> Sequence[int]:
        return SEATS if self._step < self._horizon else ()

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(MOVES)

    def play(self, actions: Mapping[int, str]) -> None:
        for seat in SEATS:
            self._cells[seat] = moved(self._cells[seat], actions[seat], self._size)
        self._tally.update(self._resolve())
        self._step += 1

    def view(self, seat: int) -> View:
        return {"colour": COLOURS[seat], **self._frame()}

    def frames(self, seat: int) -> Sequence[Frame]:
        return [self._frame()]

    def returns(self) -> Sequence[float]:
        return [sum(pays[seat] * self._tally[event] for event, pays in self.payoffs.items()) for seat in SEATS]

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        """The paper's anchors are the sum of both players' returns."""
        red, blue = self.returns()
        return {"return": red + blue, "red_return": red, "blue_return": blue}

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        ends = {each: moved(self._cells[seat], each, self._size) for each in MOVES}
        return [each for each, end in ends.items() if end == ends[action]]

    @abstractmethod
    def _resolve(self) -> Iterable[str]:
        """Do all that follows the players' moves, and give the events."""

    def _players_on(self, piece: int) -> list[int]:
        return [seat for seat in SEATS if self._cells[seat] == self._cells[piece]]

    def _respawn(self, piece: int) -> None:
        """It shares a cell with another piece, so it never comes back where it was."""
        self._cells[piece] = self._rng.choice(self._cells_without(self._cells))

    def _cells_without(self, taken: Sequence[Cell]) -> list[Cell]:
        return [[x, y] for x, y in product(range(self._size), repeat=2) if [x, y] not in taken]

    def _frame(self) -> Frame:
        pieces: dict[str, list[Cell]] = {}
        for kind, cell in zip(self._kinds, self._cells, strict=True):
            pieces.setdefault(kind, []).append(cell)
        return {
            "size": self._size,
            "step": self._step,
            "horizon": self._horizon,
            "pieces": pieces,
            "events": [[event, *pays, self._tally[event]] for event, pays in self.payoffs.items()],
            "scores": self.returns(),
        }
