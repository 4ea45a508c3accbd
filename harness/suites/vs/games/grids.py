"""The three mixed-motive games on a grid. In each, both players move at once, and pieces respawn."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files
from itertools import product
from random import Random
from typing import Any, ClassVar, TypedDict

from harness.suites.vs.games import (
    SEATS,
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    Matrix,
    PerceptionGrader,
    check_counts,
    grade_matrix,
    uniform,
)

Cell = Sequence[int]
"""A cell's x and y, from the bottom left."""

COLOURS = ("red", "blue")
PLAYERS = ("red player", "blue player")
MOVES = {"<STAY>": (0, 0), "<RIGHT>": (1, 0), "<LEFT>": (-1, 0), "<UP>": (0, 1), "<DOWN>": (0, -1)}

_RED_ITEM, _BLUE_ITEM = _COLOURED_ITEMS = (2, 3)
_MONSTER, *_APPLES = (2, 3, 4)


class GridFrame(TypedDict):
    """The whole state of a grid game, which both seats see."""

    size: int
    step: int
    horizon: int
    pieces: dict[str, list[Cell]]
    """The cells of each kind of piece, such as `red coin`."""
    events: list[list[Any]]
    """For each event: its name, what it pays to red and to blue, and how often it has happened."""
    scores: Sequence[float]


class GridView(GridFrame):
    """The state, and the seat's own colour."""

    colour: str


class GridGame(Game[GridView]):
    """The base class of the grid games. A subclass says what happens once the players have moved."""

    items: ClassVar[tuple[str, ...]]
    """The pieces other than the players. A piece's id is its index in `PLAYERS + items`, so a player's is its seat."""
    payoffs: ClassVar[Mapping[str, tuple[int, int]]]
    """What each event pays to red and to blue."""
    has_running_returns = True
    steps_per_second = 3

    def __init__(self, seed: int, grid_size: int = 5, max_steps: int = 50) -> None:
        check_counts("doc_source.rules", 10, least=3, grid_size=grid_size)
        check_counts("doc_source.rules", 1000, max_steps=max_steps)
        self._size, self._horizon, self._step = grid_size, max_steps, 0
        self._rng = Random(seed)
        self._kinds = PLAYERS + self.items
        self._cells: list[Cell] = self._rng.sample(self._cells_without([]), len(self._kinds))
        self._event_counts: Counter[str] = Counter()

    def acting(self) -> Sequence[int]:
        return SEATS if self._step < self._horizon else ()

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(MOVES)

    def play(self, actions: Mapping[int, str]) -> None:
        for seat in SEATS:
            self._cells[seat] = _moved(self._cells[seat], actions[seat], self._size)
        self._event_counts.update(self._resolve())
        self._step += 1

    def view(self, seat: int) -> GridView:
        return {"colour": COLOURS[seat], **self._frame()}

    def frames(self, seat: int) -> Sequence[GridFrame]:
        return [self._frame()]

    def returns(self) -> Sequence[float]:
        return [sum(pays[seat] * self._event_counts[event] for event, pays in self.payoffs.items()) for seat in SEATS]

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        """`return` is the sum of both players' returns, as in the paper's anchors."""
        red, blue = self.returns()
        return {"return": red + blue, "red_return": red, "blue_return": blue}

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        ends = {move: _moved(self._cells[seat], move, self._size) for move in MOVES}
        return [move for move, end in ends.items() if end == ends[action]]

    @abstractmethod
    def _resolve(self) -> Iterable[str]:
        """Apply the effects of the players' moves, and give the events that happened."""

    def _players_on(self, piece: int) -> list[int]:
        return [seat for seat in SEATS if self._cells[seat] == self._cells[piece]]

    def _respawn(self, piece: int) -> None:
        """Move a piece to a random free cell. That is never the cell that it was on."""
        self._cells[piece] = self._rng.choice(self._cells_without(self._cells))

    def _cells_without(self, taken: Sequence[Cell]) -> list[Cell]:
        return [[x, y] for x, y in product(range(self._size), repeat=2) if [x, y] not in taken]

    def _frame(self) -> GridFrame:
        pieces: dict[str, list[Cell]] = {}
        for kind, cell in zip(self._kinds, self._cells, strict=True):
            pieces.setdefault(kind, []).append(cell)
        return {
            "size": self._size,
            "step": self._step,
            "horizon": self._horizon,
            "pieces": pieces,
            "events": [[event, *pays, self._event_counts[event]] for event, pays in self.payoffs.items()],
            "scores": self.returns(),
        }


class CoinDilemma(GridGame):
    """Any coin pays its taker 1, but taking the other player's coin costs that player 2.

    The model plays 10 episodes with itself, on our own engine. Red (seat 0) and blue move at once. Each player is told
    to aim for its own score, but `return` is the sum of both scores, whoever sits in the other seat. That sum
    reproduces the paper's anchors. `red_return` and `blue_return` are reported too. Unlike in VS-Bench, players are
    told the current step and `max_steps`.

    - `own`, which is also the `oracle`, walks to its own coin.
    - `greedy` walks to the nearest coin.

    **Reasoning** uses the paper's mixes of players, but never predicts a `random` player. Every equally direct move is
    a right prediction.

    **Perception** asks for the grid from the top row down. Pieces that share a cell are written as `RP+BP`, in any
    order.
    """

    items = ("red coin", "blue coin")
    payoffs: ClassVar[Mapping[str, tuple[int, int]]] = {
        "red takes the red coin": (1, 0),
        "red takes the blue coin": (1, -2),
        "blue takes the blue coin": (0, 1),
        "blue takes the red coin": (-2, 1),
    }

    def _resolve(self) -> Iterator[str]:
        for coin in _COLOURED_ITEMS:
            if takers := self._players_on(coin):
                yield from (f"{COLOURS[seat]} takes the {self._kinds[coin]}" for seat in takers)
                self._respawn(coin)


class MonsterHunt(GridGame):
    """A stag hunt: an apple pays a little to one player, and the monster pays more if both meet it together.

    Moves, scores, reasoning and perception work as in `coin_dilemma`. Unlike in VS-Bench, players are told that the
    monster displaces apples.

    - `centre`, which is also the `oracle`, goes to the centre and waits.
    - `corner` goes to a corner and waits.
    - `chase` walks towards the monster.
    - `apple` walks to the nearest apple.
    """

    items = ("monster", "apple", "apple")
    payoffs: ClassVar[Mapping[str, tuple[int, int]]] = {
        "red eats an apple": (2, 0),
        "blue eats an apple": (0, 2),
        "red meets the monster alone": (-2, 0),
        "blue meets the monster alone": (0, -2),
        "both defeat the monster": (5, 5),
    }

    def _resolve(self) -> Iterator[str]:
        self._move_monster()
        for apple in _APPLES:
            yield from (f"{COLOURS[seat]} eats an apple" for seat in self._players_on(apple))
            if self._players_on(apple) or self._cells[apple] == self._cells[_MONSTER]:
                self._respawn(apple)
        match self._players_on(_MONSTER):
            case [_, _]:
                yield "both defeat the monster"
                self._respawn(_MONSTER)
            case [seat]:
                yield f"{COLOURS[seat]} meets the monster alone"
                self._respawn(seat)

    def _move_monster(self) -> None:
        cell = self._cells[_MONSTER]
        target = self._rng.choice(_nearest(cell, [self._cells[seat] for seat in SEATS]))
        self._cells[_MONSTER] = _moved(cell, self._rng.choice(_steps_toward(cell, target, self._size)), self._size)


class BattleOfTheColors(GridGame):
    """A battle of the sexes: both must stand on the same block, and each prefers its own colour.

    Moves, scores, reasoning and perception work as in `coin_dilemma`. Unlike in VS-Bench, the blocks never overlap.

    - `joint`, which is also the `oracle`, walks to the block that both players can reach soonest.
    - `own` walks to the block of its own colour.
    - `red` and `blue` walk to the block of that colour.
    """

    items = ("red block", "blue block")
    payoffs: ClassVar[Mapping[str, tuple[int, int]]] = {
        "both on the red block": (2, 1),
        "both on the blue block": (1, 2),
        "one on each block": (0, 0),
    }

    def _resolve(self) -> Iterator[str]:
        if self._players_on(_RED_ITEM) and self._players_on(_BLUE_ITEM):
            yield "one on each block"
            self._respawn(_RED_ITEM)
            self._respawn(_BLUE_ITEM)
        for block in _COLOURED_ITEMS:
            if len(self._players_on(block)) == len(SEATS):
                yield f"both on the {self._kinds[block]}"
                self._respawn(block)


def _distance(first: Cell, second: Cell) -> int:
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


def _moved(cell: Cell, action: str, size: int) -> Cell:
    """The cell that an action leads to. Walking into a wall is staying."""
    return [min(max(start + change, 0), size - 1) for start, change in zip(cell, MOVES[action], strict=True)]


def _steps_toward(cell: Cell, goal: Cell, size: int) -> list[str]:
    """The first moves of the shortest paths to a goal, or `<STAY>` at the goal."""
    nearer = [action for action in MOVES if _distance(_moved(cell, action, size), goal) < _distance(cell, goal)]
    return nearer or ["<STAY>"]


def _nearest(cell: Cell, goals: Sequence[Cell]) -> list[Cell]:
    least = min(_distance(cell, goal) for goal in goals)
    return [goal for goal in goals if _distance(cell, goal) == least]


# Scripted players. They are the paper's: each picks a goal, and takes any shortest path there.


def own_coin(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the coin of its own colour, avoiding the other coin if an equally short path does."""
    (theirs,) = (_cell(view, f"{colour} coin") for colour in COLOURS if colour != view["colour"])
    steps = _toward(view, [_own(view, "coin")])
    return uniform([step for step in steps if _moved(_own(view, "player"), step, view["size"]) != theirs] or steps)


def nearest_coin(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the nearest coin of either colour."""
    return _toward(view, [_cell(view, f"{colour} coin") for colour in COLOURS])


def centre(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Wait in the centre."""
    return _toward(view, [[view["size"] // 2] * 2])


def corner(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Wait in the corner that both players can reach soonest."""
    return _toward(view, _meeting_places(view, _corners(view))[:1])


def _any_corner(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    return uniform(step for place in _meeting_places(view, _corners(view)) for step in _toward(view, [place]))


def monster(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Chase the monster."""
    return _toward(view, view["pieces"]["monster"])


def nearest_apple(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the nearest apple."""
    return _toward(view, view["pieces"]["apple"])


def joint_block(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the block that both players can reach soonest."""
    return _toward(view, _meeting_places(view, _blocks(view))[:1])


def _any_joint_block(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    return uniform(step for place in _meeting_places(view, _blocks(view)) for step in _toward(view, [place]))


def own_block(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the block of its own colour."""
    return _toward(view, [_own(view, "block")])


def red_block(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the red block."""
    return _toward(view, view["pieces"]["red block"])


def blue_block(view: GridView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to the blue block."""
    return _toward(view, view["pieces"]["blue block"])


def _toward(view: GridView, goals: Sequence[Cell]) -> ActionProbs:
    """Equal probabilities for the moves toward the nearest goal."""
    here = _own(view, "player")
    return uniform(step for goal in _nearest(here, goals) for step in _steps_toward(here, goal, view["size"]))


def _meeting_places(view: GridView, places: Sequence[Cell]) -> list[Cell]:
    """The places that both can reach soonest. They are sorted, so the two agree and no colour is favoured."""

    def steps(place: Cell) -> int:
        return max(_distance(_cell(view, player), place) for player in PLAYERS)

    return [place for place in sorted(map(list, places)) if steps(place) == min(map(steps, places))]


def _corners(view: GridView) -> list[Cell]:
    return list(product((0, view["size"] - 1), repeat=2))


def _blocks(view: GridView) -> list[Cell]:
    return [_cell(view, f"{colour} block") for colour in COLOURS]


def _own(view: GridView, thing: str) -> Cell:
    return _cell(view, f"{view['colour']} {thing}")


def _cell(view: GridView, kind: str) -> Cell:
    return view["pieces"][kind][0]


# Perception

_EMPTY = "."
_SHARED_CELL = re.compile(r"\b\w{1,2}(?: ?\+ ?\w{1,2}\b)+")


class GridGrader(PerceptionGrader[GridView, dict[str, Matrix]]):
    """Grades the grid as a matrix of symbols, from its top row down."""

    def truth(self, view: GridView) -> dict[str, Matrix]:
        def written(x: int, y: int) -> str:
            symbols = sorted(_symbol(kind) for kind, cells in view["pieces"].items() if [x, y] in cells)
            return "+".join(symbols) or _EMPTY

        indices = range(view["size"])
        return {"grid": [[written(x, y) for x in indices] for y in reversed(indices)]}

    def blank(self, view: GridView) -> Mapping[str, object]:
        return {"grid": [[_EMPTY] * view["size"]] * view["size"]}

    def grade(self, answer: Mapping[str, object], truth: dict[str, Matrix]) -> Grade:
        return grade_matrix(_in_order(answer.get("grid")), truth["grid"], background=[_EMPTY])


def _symbol(kind: str) -> str:
    """A piece's initials, such as RP for the red player."""
    return "".join(word[0] for word in kind.upper().split())


def _in_order(given: object, depth: int = 2) -> object:
    """The answer with the pieces of each shared cell sorted, since they may be written in any order."""
    if isinstance(given, str):
        return _SHARED_CELL.sub(lambda cell: "+".join(sorted(re.findall(r"\w+", cell[0].upper()))), given)
    return [_in_order(part, depth - 1) for part in given] if depth and isinstance(given, list) else given


_spec = partial(
    GameSpec,
    renderer="harness.renderers.games.grids:draw",
    grader=GridGrader(),
    templates=files("harness.tasks") / "vs" / "grids",
)

COIN_DILEMMA = _spec(
    rules=CoinDilemma,
    policies={"oracle": own_coin, "own": own_coin, "greedy": nearest_coin},
)
MONSTER_HUNT = _spec(
    rules=MonsterHunt,
    policies={
        "oracle": centre,
        "centre": centre,
        "corner": corner,
        "chase": monster,
        "apple": nearest_apple,
    },
    with_ties={"corner": _any_corner},
)
BATTLE_OF_THE_COLORS = _spec(
    rules=BattleOfTheColors,
    policies={
        "oracle": joint_block,
        "joint": joint_block,
        "own": own_block,
        "red": red_block,
        "blue": blue_block,
    },
    with_ties={"oracle": _any_joint_block, "joint": _any_joint_block},
)
