"""Seeded sets of plans, balanced at every length and without needless repeats."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import combinations
from math import comb
from random import Random
from typing import TypeVar

from harness.api.hashing import derive_seed
from harness.envs.shell_game.plan import QUEEN_OF_HEARTS, Game, Plan, Swap, follow

OTHER_CARDS = tuple(f"{rank}{suit}" for suit in "♠♥♦♣" for rank in ("A", *range(2, 11)))

_Drawn = TypeVar("_Drawn", bound=Hashable)
_Route = tuple[Swap, ...]


def deal(game: Game, objects: int, swaps: int, seed: int) -> Iterator[Plan]:
    """An endless series of plans.

    However many are taken, the counts of the starts differ by at most one, and so do those of the answers and of the
    (start, answer) pairs that can occur. Each such pair goes through all its routes (the series of swapped slots)
    before one comes again, and each route through all its choices of passing sides.
    """
    rng = Random(derive_seed("shell_game", game, objects, swaps, seed))
    used_routes: dict[tuple[int, int], set[_Route]] = defaultdict(set)
    used_sides: dict[tuple[int, _Route], set[_Route]] = defaultdict(set)
    for start, answer in _starts_and_answers(rng, objects, swaps):
        route = _draw_unused(
            partial(_draw_route, rng, objects, swaps, start, answer),
            used_routes[start, answer],
            total=_count_routes(objects, swaps, returning=start == answer),
        )
        sided = _draw_unused(partial(_draw_sides, rng, route), used_sides[start, route], total=2**swaps)
        yield Plan(game, objects, start, sided, _draw_faces(rng, objects, start) if game == "card" else ())


def _starts_and_answers(rng: Random, objects: int, swaps: int) -> Iterator[tuple[int, int]]:
    """Rounds that use every start and every answer once. The rounds of one Latin square use every pair once."""
    slots = range(objects)
    while True:
        if swaps == 0 or objects == 2:  # The start decides the answer.
            rounds = [[(start, (start + swaps) % objects) for start in slots]]
        else:
            starts, answers, shifts = (rng.sample(slots, objects) for _ in range(3))
            rounds = [[(starts[slot], answers[(slot + shift) % objects]) for slot in slots] for shift in shifts]
        for pairs in rounds:
            yield from rng.sample(pairs, objects)


def _draw_unused(draw: Callable[[], _Drawn], used: set[_Drawn], total: int) -> _Drawn:
    """Draw without replacement from `total` outcomes, and put them all back when none is left."""
    if len(used) == total:
        used.clear()
    while (drawn := draw()) in used:
        pass
    used.add(drawn)
    return drawn


def _count_routes(objects: int, swaps: int, returning: bool) -> int:
    """How many routes take an object back to its own slot, or else to one given other slot."""
    pairs = comb(objects, 2)
    home, away = 1, 0
    for _ in range(swaps):
        home, away = home * (pairs - objects + 1) + away * (objects - 1), home + away * (pairs - 1)
    return home if returning else away


def _draw_route(rng: Random, objects: int, swaps: int, start: int, answer: int) -> _Route:
    """Uniform among the routes from `start` to `answer`."""
    pairs = [Swap(*pair) for pair in combinations(range(objects), 2)]
    while True:
        route = tuple(rng.choices(pairs, k=swaps))
        if follow(start, route) == answer:
            return route


def _draw_sides(rng: Random, route: _Route) -> _Route:
    return tuple(swap if rng.random() < 0.5 else Swap(swap.back, swap.front) for swap in route)


def _draw_faces(rng: Random, objects: int, start: int) -> tuple[str, ...]:
    others = rng.sample(OTHER_CARDS, objects - 1)
    return (*others[:start], QUEEN_OF_HEARTS, *others[start:])
