"""Generating seeded series of plans that are balanced at every length, and giving them other looks.

Each look is drawn from a seed of its own, so the games stay the same with and without it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import permutations
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from harness.suites.vet.plan import QUEEN_OF_HEARTS, Plan, Route, Slots, Split, Swap, follow, pairs_of, routes_in
from harness.suites.vet.scene import (
    BALL_COLOURS,
    CARD_BACKS,
    COLOURS,
    DISTINCT_CUPS,
    FINISHES,
    LIGHTS,
    TABLES,
    GameKind,
    Look,
    View,
)
from harness.utils.hashing import derive_seed

OTHER_CARDS = tuple(f"{rank}{suit}" for suit in "♠♥♦♣" for rank in ("A", *range(2, 11)))

_Drawn = TypeVar("_Drawn", bound=Hashable)

_LEAST_CONTRAST = 0.27
# A table is lit more or less than the thing in front of it: it darkens towards the edges, and a cup has a shaded side.
_RELATIVE_LIGHT = np.linspace(0.5, 1.4, 10)[:, None]
# From higher up, a raised cup would hide its ball.
_ELEVATIONS: dict[GameKind, tuple[int, int]] = {"cup": (32, 50), "card": (58, 90)}


class _Endpoints(NamedTuple):
    """Where the targets start and end, and in how many swaps."""

    starts: Slots
    ends: Slots
    swaps: int

    def are_joined_by(self, route: Route) -> bool:
        return tuple(follow(start, route) for start in self.starts) == self.ends


def generate_plans(
    game: GameKind, objects: int, swaps: int | Sequence[int], seed: int, balls: int = 1, split: Split | None = None
) -> Iterator[Plan]:
    """An endless series of plans.

    However many are taken, the counts of the answers differ by at most one. With one target and one number of swaps,
    so do those of the starts and of the (start, answer) pairs that can occur. Each such pair goes through all its
    routes (the series of swapped slots) before one comes again, and each route through all its passing sides.
    With a `split`, which must have routes of each length, only those are used.
    """
    lengths = [swaps] if isinstance(swaps, int) else sorted(swaps)
    rng = Random(derive_seed("shell_game", game, objects, *lengths, seed))
    is_plain = len(lengths) == balls == 1
    used_routes: dict[_Endpoints, set[Route]] = defaultdict(set)
    used_sides: dict[tuple[Slots, Route], set[Route]] = defaultdict(set)
    for endpoints in (
        _latin_endpoints(rng, objects, *lengths) if is_plain else _mixed_endpoints(rng, objects, lengths, balls)
    ):
        if split:
            routes = _routes_of(endpoints, objects, split)
            route = _draw_unused(partial(rng.choice, routes), used_routes[endpoints], len(routes))
        else:
            total = _count_routes(objects, endpoints.starts, endpoints.swaps)[endpoints.ends]
            route = _draw_unused(partial(_draw_route, rng, objects, endpoints), used_routes[endpoints], total)
        sided = _draw_unused(partial(_draw_sides, rng, route), used_sides[endpoints.starts, route], 2**endpoints.swaps)
        start, *others = endpoints.starts
        faces = _draw_faces(rng, objects, start) if game == "card" else ()
        yield Plan(game, objects, start, sided, faces, other_balls=tuple(others))


def plans_by_length(game: GameKind, objects: int, lengths: Sequence[int], seed: int) -> Iterator[Plan]:
    """An endless series that is balanced in its numbers of swaps, and within each number as `generate_plans` is."""
    series = {length: generate_plans(game, objects, length, seed) for length in lengths}
    rng = Random(derive_seed("shell_game lengths", game, seed))
    return (next(series[length]) for length in rounds(rng, sorted(lengths)))


def with_varied_scenes(plans: Iterable[Plan], seed: int) -> Iterator[Plan]:
    """Give each plan a random look and view. They depend on the seed and the plan's index, not on its game's moves."""
    for index, plan in enumerate(plans):
        rng = Random(derive_seed("shell_game scene", plan.game, seed, index))
        view = View(
            elevation=rng.randint(*_ELEVATIONS[plan.game]),
            bearing=rng.randint(-12, 12),
            vertical_fov=rng.randint(16, 34),
            margin=rng.randint(104, 120) / 100,
        )
        while not _stands_out(varied := replace(plan, look=_draw_look(rng, plan.game), view=view)):
            pass
        yield varied


def with_scenes(plans: Iterable[Plan], seed: int, scenes: Sequence[int]) -> Iterator[Plan]:
    """Mix numbered scenes evenly. A number is the same look whatever the seed, and 0 is the standard one."""
    numbers = rounds(Random(derive_seed("shell_game scenes", seed)), scenes)
    return (replace(plan, look=_numbered_look(plan.game, next(numbers))) for plan in plans)


def with_speeds(plans: Iterable[Plan], seed: int, speeds: Sequence[float]) -> Iterator[Plan]:
    """Mix speeds evenly."""
    drawn = rounds(Random(derive_seed("shell_game speeds", seed)), speeds)
    return (replace(plan, speed=float(next(drawn))) for plan in plans)


def with_distinct_cups(plans: Iterable[Plan], seed: int) -> Iterator[Plan]:
    """Give each cup its own colour. For each answer, the ball's cup takes every colour before one comes again."""
    rng = Random(derive_seed("shell_game cups", seed))
    turns: dict[int, Iterator[str]] = {}
    for plan in plans:
        palette = DISTINCT_CUPS[: plan.objects]
        target = next(turns.setdefault(plan.answer, rounds(rng, palette)))
        colours = rng.sample([name for name in palette if name != target], plan.objects - 1)
        colours.insert(plan.start, target)
        yield replace(plan, cup_colours=tuple(colours))


def rounds(rng: Random, items: Sequence[_Drawn]) -> Iterator[_Drawn]:
    """All of `items` again and again, in a new order each time."""
    while True:
        yield from rng.sample(items, len(items))


def _latin_endpoints(rng: Random, objects: int, swaps: int) -> Iterator[_Endpoints]:
    """Rounds that use every start and every answer once. The rounds of one Latin square use every pair once."""
    slots = range(objects)
    while True:
        if swaps == 0 or objects == 2:  # The start decides the answer.
            square = [[(start, (start + swaps) % objects) for start in slots]]
        else:
            starts, answers, shifts = (rng.sample(slots, objects) for _ in range(3))
            square = [[(starts[slot], answers[(slot + shift) % objects]) for slot in slots] for shift in shifts]
        for pairs in square:
            yield from (_Endpoints((start,), (answer,), swaps) for start, answer in rng.sample(pairs, objects))


def _mixed_endpoints(rng: Random, objects: int, lengths: Sequence[int], balls: int) -> Iterator[_Endpoints]:
    """Rounds of answers. Each answer has its rounds of lengths, and each of those its rounds of possible starts."""
    answers = list(permutations(range(objects), balls))
    lengths_for = {ends: rounds(rng, lengths) for ends in answers}
    # A swap undoes itself, so the starts that lead to an answer are those that it leads to.
    starts_for = {(ends, n): rounds(rng, sorted(_count_routes(objects, ends, n))) for ends in answers for n in lengths}
    for ends in rounds(rng, answers):
        swaps = next(lengths_for[ends])
        yield _Endpoints(next(starts_for[ends, swaps]), ends, swaps)


def _draw_unused(draw: Callable[[], _Drawn], used: set[_Drawn], total: int) -> _Drawn:
    """Draw without replacement from `total` outcomes, and put them all back when none is left."""
    if len(used) == total:
        used.clear()
    while (drawn := draw()) in used:
        pass
    used.add(drawn)
    return drawn


@cache
def _count_routes(objects: int, starts: Slots, swaps: int) -> Counter[Slots]:
    """How many routes take the objects in `starts` to each arrangement that they can reach."""
    if swaps == 0:
        return Counter([starts])
    counts: Counter[Slots] = Counter()
    for slots, routes in _count_routes(objects, starts, swaps - 1).items():
        for swap in pairs_of(objects):
            counts[tuple(map(swap.destination, slots))] += routes
    return counts


def _draw_route(rng: Random, objects: int, endpoints: _Endpoints) -> Route:
    """Draw uniformly among the routes that join the endpoints."""
    while True:
        route = tuple(rng.choices(pairs_of(objects), k=endpoints.swaps))
        if endpoints.are_joined_by(route):
            return route


@cache
def _routes_of(endpoints: _Endpoints, objects: int, split: Split) -> list[Route]:
    return sorted(filter(endpoints.are_joined_by, routes_in(split, objects, endpoints.swaps)))


def _draw_sides(rng: Random, route: Route) -> Route:
    return tuple(swap if rng.random() < 0.5 else Swap(swap.back, swap.front) for swap in route)


def _draw_faces(rng: Random, objects: int, start: int) -> tuple[str, ...]:
    others = rng.sample(OTHER_CARDS, objects - 1)
    return (*others[:start], QUEEN_OF_HEARTS, *others[start:])


@cache
def _numbered_look(game: GameKind, number: int) -> Look | None:
    if not number:
        return None
    rng = Random(derive_seed("shell_game look", game, number))
    while not _stands_out(plan := Plan(game, objects=3, start=0, swaps=(), look=_draw_look(rng, game))):
        pass
    return plan.look


def _draw_look(rng: Random, game: GameKind) -> Look:
    look = Look(
        table=rng.choice(list(TABLES)),
        colour=rng.choice(list(COLOURS) if game == "cup" else CARD_BACKS),
        table_angle=rng.randint(-90, 89),
        light=rng.choice(list(LIGHTS)),
        brightness=rng.randint(80, 110) / 100,
        light_tilt=rng.randint(22, 38),
        light_bearing=rng.choice((-1, 1)) * rng.randint(25, 55),
    )
    if game == "card":
        return look
    return look._replace(
        trim=rng.choice(list(COLOURS)), finish=rng.choice(list(FINISHES)), ball=rng.choice(BALL_COLOURS)
    )


def _stands_out(plan: Plan) -> bool:
    """Whether everything differs plainly from the table, and the balls from the cups."""
    look = plan.appearance
    _, table = TABLES[look.table]
    others = plan.ball_colours if plan.game == "cup" else ("White",)
    pairs = [(COLOURS[name], table) for name in (look.colour, *others)]
    pairs += [(COLOURS[name], COLOURS[look.colour]) for name in others]
    # Square roots are about as the eye sees light.
    distances = [np.linalg.norm(np.sqrt(near) - np.sqrt(_RELATIVE_LIGHT * far), axis=1) for near, far in pairs]
    return bool(np.min(distances) >= _LEAST_CONTRAST)
