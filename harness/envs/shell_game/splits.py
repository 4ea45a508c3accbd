"""Keeping series of swaps apart for training, tuning and testing, whatever the start and the passing sides."""

from collections import defaultdict
from functools import cache
from itertools import combinations, product
from math import comb
from typing import Literal

from harness.api.hashing import digest
from harness.envs.shell_game.plan import Slots, Swap, follow

Split = Literal["train", "validation", "test"]
Route = tuple[Swap, ...]
"""A series of swapped pairs, each with its left slot first."""

MOST_ROUTES = 20_000


@cache
def pairs_of(objects: int) -> Route:
    return tuple(Swap(*pair) for pair in combinations(range(objects), 2))


def can_split(objects: int, swaps: int) -> bool:
    return bool(comb(objects, 2) ** swaps <= MOST_ROUTES)


@cache
def routes_in(split: Split, objects: int, swaps: int) -> frozenset[Route]:
    """Of the routes to each arrangement, a fifth are for the test and a tenth for validation, rounded down.

    No seed is involved. A split that would lack an arrangement is empty, or the start would hint at the answer.
    """
    by_arrangement: dict[Slots, list[Route]] = defaultdict(list)
    for route in product(pairs_of(objects), repeat=swaps):
        by_arrangement[tuple(follow(slot, route) for slot in range(objects))].append(route)
    fewest = min(map(len, by_arrangement.values()))
    chosen: list[Route] = []
    for routes in by_arrangement.values():
        test, validation = (len(routes) // part if fewest >= part else 0 for part in (5, 10))
        shares = {"test": slice(test), "validation": slice(test, test + validation)}
        chosen += sorted(routes, key=digest)[shares.get(split, slice(test + validation, None))]
    return frozenset(chosen)
