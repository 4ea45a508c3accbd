"""The plan of one game, and the split of all series of swaps into training, validation and test sets.

Slots count from 0, from the viewer's left.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, product
from math import comb
from typing import Literal, NamedTuple

from harness.suites.vet.scene import BALL_COLOURS, STANDARD_LOOKS, CupModel, GameKind, Look, View
from harness.utils.hashing import digest

Slots = tuple[int, ...]
Split = Literal["train", "validation", "test"]
StepKind = Literal["swap", "feint", "ball_move", "pause"]

QUEEN_OF_HEARTS = "Q♥"
FPS = 30
RESOLUTION = 640, 480
MOST_ROUTES = 20_000
"""The most routes that `routes_in` will list."""


class Swap(NamedTuple):
    """A swap of the objects in two slots. The one that leaves `front` passes below the row in the picture."""

    front: int
    back: int

    def destination(self, slot: int) -> int:
        """Where the object in `slot` is afterwards."""
        return self.back if slot == self.front else self.front if slot == self.back else slot


class Step(NamedTuple):
    """One part of a shuffle. Every kind takes as long as a swap."""

    kind: StepKind
    pairs: tuple[Swap, ...] = ()
    """The pairs that swap at once, or that start to and turn back. A ball rolls from `front` to `back`."""


Route = tuple[Swap, ...]
"""A series of swaps without their passing sides: each has its left slot first."""


def follow(slot: int, swaps: Iterable[Swap]) -> int:
    """Where the object in `slot` is after `swaps`."""
    for swap in swaps:
        slot = swap.destination(slot)
    return slot


@dataclass(frozen=True)
class Plan:
    """Everything that decides one video: where the target starts, which slots are swapped, and how it all looks.

    An object is known by the slot that it starts in, so `start` also names the target.
    """

    game: GameKind
    objects: int
    start: int
    swaps: tuple[Swap, ...]
    faces: tuple[str, ...] = ()
    """Each card's rank and suit. Cups have none."""
    other_balls: Slots = ()
    """The starting slots of the balls after the first."""
    speed: float = 1.0
    """At 1 a swap takes 2 seconds."""
    fps: int = FPS
    resolution: tuple[int, int] = RESOLUTION
    cup_colours: tuple[str, ...] = ()
    """A colour for each cup, in place of the colour of `look`."""
    look: Look | None = None
    view: View | None = None
    """This and `look` are None in the standard scene."""
    occluder: bool = False
    """Whether a screen stands before the middle cup during the shuffle."""
    moving_camera: bool = False
    cup_model: CupModel | None = None
    script: tuple[Step, ...] = ()
    """The shuffle, if it is more than `swaps` one after another. Set it through `with_steps`, and read `steps`."""

    def with_steps(self, steps: Iterable[Step]) -> "Plan":
        """This plan with another shuffle."""
        script = tuple(steps)
        return replace(self, script=script, swaps=tuple(_pairs_in(script, "swap")))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The whole shuffle. `swaps` has only the swaps that are finished."""
        return self.script or tuple(Step("swap", (swap,)) for swap in self.swaps)

    @property
    def appearance(self) -> Look:
        """The look of the scene, even if it is the standard one."""
        return self.look or STANDARD_LOOKS[self.game]

    @property
    def targets(self) -> Slots:
        """The starting slot of each ball, or of the queen."""
        return self.start, *self.other_balls

    @property
    def ball_colours(self) -> tuple[str, ...]:
        """The colour of each ball, in the order of `targets`."""
        return BALL_COLOURS[: len(self.targets)] if self.other_balls else (self.appearance.ball,)

    @property
    def answer(self) -> int:
        """The target's last slot."""
        return self.ends[0]

    @property
    def ends(self) -> Slots:
        """The last slot of each of `targets`."""
        return self.targets_after(len(self.steps))

    def slots_after(self, steps_done: int) -> list[int]:
        """The slot of each object after so many steps."""
        swaps = _pairs_in(self.steps[:steps_done], "swap")
        return [follow(slot, swaps) for slot in range(self.objects)]

    def targets_after(self, steps_done: int) -> Slots:
        """The slot of each ball, or of the queen, after so many steps."""
        moves = _pairs_in(self.steps[:steps_done], "swap", "ball_move")
        return tuple(follow(start, moves) for start in self.targets)

    def steps_before(self, kind: StepKind) -> int | None:
        """How many steps come before the first of a kind. None if there is no such step."""
        return next((done for done, step in enumerate(self.steps) if step.kind == kind), None)


def _pairs_in(steps: Iterable[Step], *kinds: StepKind) -> list[Swap]:
    return [pair for step in steps if step.kind in kinds for pair in step.pairs]


@cache
def pairs_of(objects: int) -> Route:
    """Every possible swap in a row of `objects`."""
    return tuple(Swap(*pair) for pair in combinations(range(objects), 2))


@cache
def double_swaps(objects: int) -> tuple[tuple[Swap, Swap], ...]:
    """Every two swaps that can be made at once, if both turn the same way. Nested ones would collide."""
    return tuple(
        (left, right)
        for left, right in combinations(pairs_of(objects), 2)
        if len({*left, *right}) == 4 and left.back < right.back
    )


def can_split(objects: int, swaps: int) -> bool:
    """Whether there are few enough routes to list them all, as `routes_in` does."""
    return bool(comb(objects, 2) ** swaps <= MOST_ROUTES)


@cache
def routes_in(split: Split, objects: int, swaps: int) -> frozenset[Route]:
    """The routes that belong to a split, whatever the start and the seed.

    Of the routes to each arrangement, a fifth are for the test and a tenth for validation, rounded down. A split that
    would lack an arrangement is empty, since otherwise the start would hint at the answer.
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


Shuffle = tuple[int, int, tuple[tuple[int, int], ...]]
"""The number of objects, the target's start and the swapped pairs, each with its lower slot first."""


def shuffle_of(plan: Plan) -> Shuffle:
    """What makes two plans the same game, even with other passing sides or scenes, or with cards in place of cups."""
    return plan.objects, plan.start, tuple((min(swap), max(swap)) for swap in plan.swaps)
