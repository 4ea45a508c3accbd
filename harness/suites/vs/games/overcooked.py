"""Overcooked: two chefs make onion soup in a cramped kitchen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from random import Random
from typing import NamedTuple, Self, TypedDict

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
    other,
    uniform,
)
from harness.utils.errors import UsageError, unknown_name

COUNTER, POT, ONIONS, DISHES, WINDOW, FLOOR = "XPODSM"
LAYOUT = ("XXPXX", "OMMMO", "XMMMX", "XDXSX")
TILES = {(x, y): tile for y, row in enumerate(LAYOUT) for x, tile in enumerate(row)}

ONION, DISH, SOUP, THIN_SOUP = "onion", "dish", "soup", "thin soup"
RECIPE, COOKING_TIME = 3, 5
SHAPING, DELIVERY = 2, 10

MOVES = {"<UP>": "up", "<DOWN>": "down", "<RIGHT>": "right", "<LEFT>": "left"}
STAY, INTERACT = "<STAY>", "<INTERACT>"
ACTIONS = (*MOVES, STAY, INTERACT)
HEADINGS = {"up": (0, -1), "down": (0, 1), "right": (1, 0), "left": (-1, 0)}

_FRAMES = 4

Cell = tuple[int, int]


class ChefFrame(TypedDict):
    """A `Chef` as JSON."""

    x: int
    y: int
    facing: str
    holds: str | None


class CounterFrame(TypedDict):
    """A counter that has something on it."""

    x: int
    y: int
    holds: str


class KitchenFrame(TypedDict):
    """A `Kitchen` as JSON, with the step at which it was seen."""

    step: int
    chefs: list[ChefFrame]
    onions: int
    cooked: int
    counters: list[CounterFrame]
    score: int


class OvercookedView(TypedDict):
    """The last few steps, which both seats see."""

    chef: int
    horizon: int
    frames: Sequence[KitchenFrame]
    actions: list[list[str]]
    """Both chefs' actions that led from each of `frames` to the next."""


class Chef(NamedTuple):
    """A chef: where it stands, which way it faces and what it holds."""

    x: int
    y: int
    facing: str = "up"
    holds: str | None = None

    @property
    def cell(self) -> Cell:
        return self.x, self.y

    @property
    def faced(self) -> Cell:
        """The cell in front of the chef."""
        dx, dy = HEADINGS[self.facing]
        return self.x + dx, self.y + dy

    def moved(self, action: str) -> "Chef":
        """The chef after an action, as if it were alone in the kitchen."""
        if action not in MOVES:
            return self
        turned = Chef(self.x, self.y, MOVES[action], self.holds)
        return Chef(*turned.faced, turned.facing, self.holds) if TILES[turned.faced] == FLOOR else turned


@dataclass
class Kitchen:
    """The state of the game."""

    chefs: list[Chef] = field(default_factory=lambda: [Chef(1, 2), Chef(3, 1)])
    onions: int = 0
    """The number of onions in the pot."""
    cooked: int = 0
    """The pot's timer, which is 0 until it is started."""
    counters: dict[Cell, str] = field(default_factory=dict)
    score: int = 0

    @classmethod
    def from_frame(cls, frame: KitchenFrame) -> Self:
        counters = {(counter["x"], counter["y"]): counter["holds"] for counter in frame["counters"]}
        chefs = [Chef(**chef) for chef in frame["chefs"]]
        return cls(chefs, frame["onions"], frame["cooked"], counters, frame["score"])

    def to_frame(self, step: int) -> KitchenFrame:
        return {
            "step": step,
            "chefs": [{"x": x, "y": y, "facing": facing, "holds": holds} for x, y, facing, holds in self.chefs],
            "onions": self.onions,
            "cooked": self.cooked,
            "counters": [{"x": x, "y": y, "holds": item} for (x, y), item in sorted(self.counters.items())],
            "score": self.score,
        }

    def after(self, actions: Sequence[str]) -> Self:
        """The kitchen one step later, given each chef's action."""
        kitchen = replace(self, chefs=list(self.chefs), counters=dict(self.counters))
        for seat in SEATS:
            if actions[seat] == INTERACT:
                chef = kitchen.chefs[seat]
                kitchen.chefs[seat] = chef._replace(holds=kitchen._interact(chef))
        kitchen.chefs = _walk(kitchen.chefs, actions)
        # A pot that was started in this step has had its first tick.
        if 0 < self.cooked < COOKING_TIME:
            kitchen.cooked += 1
        return kitchen

    def _interact(self, chef: Chef) -> str | None:
        """Use the cell that a chef faces, and return what the chef then holds."""
        tile = TILES[chef.faced]
        if tile == POT:
            return self._use_pot(chef.holds)
        if tile == COUNTER:
            return self._use_counter(chef.faced, chef.holds)
        if tile == WINDOW and chef.holds in (SOUP, THIN_SOUP):
            self.score += DELIVERY if chef.holds == SOUP else 0
            return None
        if tile == DISHES and not chef.holds:
            dishes = [*self.counters.values(), *(holder.holds for holder in self.chefs)]
            self.score += SHAPING if self.onions and DISH not in dishes else 0
            return DISH
        return ONION if tile == ONIONS and not chef.holds else chef.holds

    def _use_pot(self, held: str | None) -> str | None:
        if held == DISH and self.cooked == COOKING_TIME:
            soup = SOUP if self.onions == RECIPE else THIN_SOUP
            self.onions = self.cooked = 0
            self.score += SHAPING
            return soup
        if held == ONION and not self.cooked and self.onions < RECIPE:
            self.onions += 1
            self.score += SHAPING
            return None
        if not held and not self.cooked and self.onions:
            self.cooked = 1
        return held

    def _use_counter(self, cell: Cell, held: str | None) -> str | None:
        if not held:
            return self.counters.pop(cell, None)
        if cell in self.counters:
            return held
        self.counters[cell] = held
        return None


def _walk(chefs: Sequence[Chef], actions: Sequence[str]) -> list[Chef]:
    """The chefs after their moves. If they would meet in one cell, or swap cells, they only turn."""
    first, second = moved = [chef.moved(action) for chef, action in zip(chefs, actions, strict=True)]
    if first.cell == second.cell or (first.cell, second.cell) == (chefs[1].cell, chefs[0].cell):
        return [chef._replace(facing=turned.facing) for chef, turned in zip(chefs, moved, strict=True)]
    return moved


class Overcooked(Game[OvercookedView]):
    """Overcooked in the `cramped_room` kitchen, on our own engine.

    The model plays both chefs, for 10 episodes of `horizon` steps. Nothing in the game is random, so greedy decoding
    plays the same game ten times. The chefs share a score: 2 points each for putting an onion in the pot, taking a
    useful dish and plating a soup, and 10 for serving a soup of three onions. The prompt says so. A player sees the
    last 4 frames and both chefs' last 3 actions.

    - `solo` follows the recipe and walks around its partner. Its `role` is `all` (the default), `onions` or `dishes`.
    - `oracle` plays its half of a joint plan while the partner keeps to the other half. Otherwise it plays like `solo`.

    **Reasoning** predicts six pairs of these players, with noise. The paper predicts people. `<STAY>` is limited to 10%
    of the positions. A prediction is also right if it would leave the kitchen in the same state, including the way the
    chefs face, whatever the other chef does.

    **Perception** asks for a 4 by 5 matrix, in our own symbols. The blank answer is the empty kitchen.
    """

    has_running_returns = True
    steps_per_second = 5

    def __init__(self, seed: int, horizon: int = 50) -> None:
        check_counts("doc_source.rules", 1000, horizon=horizon)
        self._horizon = horizon
        self._kitchen = Kitchen()
        self._frames = [self._kitchen.to_frame(step=0)]
        self._actions: list[list[str]] = []
        self._outcomes: dict[tuple[str, str], Kitchen] = {}
        """The kitchen after each pair of next actions. `same_effect` fills it when needed."""

    def acting(self) -> Sequence[int]:
        return SEATS if len(self._actions) < self._horizon else ()

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        self._actions.append([actions[seat] for seat in SEATS])
        self._kitchen = self._kitchen.after(self._actions[-1])
        self._outcomes = {}
        self._frames.append(self._kitchen.to_frame(step=len(self._actions)))

    def view(self, seat: int) -> OvercookedView:
        actions = self._actions[1 - _FRAMES :]
        return {"chef": seat, "horizon": self._horizon, "frames": self.frames(seat), "actions": actions}

    def frames(self, seat: int) -> Sequence[KitchenFrame]:
        return self._frames[-_FRAMES:]

    def returns(self) -> Sequence[float]:
        return [self._kitchen.score for _ in SEATS]

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        """The actions that have the same effect as this one, whatever the partner does."""
        if not self._outcomes:
            self._outcomes = {pair: self._kitchen.after(pair) for pair in product(ACTIONS, ACTIONS)}

        def outcomes(own: str) -> list[Kitchen]:
            return [self._outcomes[(partners, own) if seat else (own, partners)] for partners in ACTIONS]

        wanted = outcomes(action)
        return [own for own in ACTIONS if outcomes(own) == wanted]


# Scripted players: choosing targets. A chef's targets are the cells, any of which it should go to and use.

Targets = frozenset[Cell]
_NO_TARGETS: Targets = frozenset()


@lru_cache(maxsize=8192)
def _steps_to(chef: Chef, targets: Targets, blocked: Cell | None = None) -> float:
    """The steps that a chef needs to face a target without entering `blocked`. Infinite if there is no path."""
    frontier, seen, steps = {chef}, {chef}, 0
    while frontier:
        if any(pose.faced in targets for pose in frontier):
            return steps
        moved = {pose.moved(move) for pose in frontier for move in MOVES}
        frontier = {pose for pose in moved if pose.cell != blocked} - seen
        seen |= frontier
        steps += 1
    return math.inf


def _joint_targets(kitchen: Kitchen, seat: int) -> Targets:
    """The targets in a joint plan. The partner will use what it holds, and the nearer chef does any fetching."""
    chef, partner = kitchen.chefs[seat], kitchen.chefs[other(seat)]

    def is_nearer(targets: Targets) -> bool:
        return (_steps_to(chef, targets), seat) < (_steps_to(partner, targets), other(seat))

    if chef.holds == ONION and _is_pot_closed(kitchen):
        partner_can_go_on = not partner.holds or (kitchen.cooked and partner.holds != ONION)
        return _NO_TARGETS if partner_can_go_on else _free_counters(kitchen)
    if chef.holds == DISH and not kitchen.cooked:
        return _NO_TARGETS if partner.holds != DISH else _free_counters(kitchen)
    if chef.holds:
        return _solo_targets(kitchen, seat)
    pot, dishes, onions = _cells(POT), _supply(kitchen, DISH), _supply(kitchen, ONION)
    if kitchen.cooked:
        return onions if partner.holds == DISH or not (partner.holds or is_nearer(dishes)) else dishes
    if kitchen.onions == RECIPE:
        return pot if partner.holds or is_nearer(pot) else dishes
    if kitchen.onions == RECIPE - 1 and (partner.holds == ONION or not (partner.holds or is_nearer(onions))):
        return dishes
    return onions


def _solo_targets(kitchen: Kitchen, seat: int) -> Targets:
    """The targets for the next step of the recipe, as if nobody would help."""
    held = kitchen.chefs[seat].holds
    if held in (SOUP, THIN_SOUP):
        return _cells(WINDOW)
    if held:
        is_wanted = kitchen.cooked if held == DISH else not _is_pot_closed(kitchen)
        return _cells(POT) if is_wanted else _free_counters(kitchen)
    if soups := _holding(kitchen, SOUP):
        return soups
    if kitchen.cooked:
        return _supply(kitchen, DISH)
    return _cells(POT) if kitchen.onions == RECIPE else _supply(kitchen, ONION)


def _onion_targets(kitchen: Kitchen, seat: int) -> Targets:
    """The targets of a chef who only fills the pot and starts it."""
    held = kitchen.chefs[seat].holds
    if kitchen.cooked and held in (None, ONION):
        return _NO_TARGETS if held else _supply(kitchen, ONION)
    return _solo_targets(kitchen, seat)


def _dish_targets(kitchen: Kitchen, seat: int) -> Targets:
    """The targets of a chef who only plates and serves."""
    held = kitchen.chefs[seat].holds
    if not kitchen.cooked and held in (None, DISH):
        return _supply(kitchen, DISH) if kitchen.onions and not held else _NO_TARGETS
    return _solo_targets(kitchen, seat)


def _is_pot_closed(kitchen: Kitchen) -> bool:
    """Whether the pot takes no more onions."""
    return bool(kitchen.cooked) or kitchen.onions == RECIPE


def _supply(kitchen: Kitchen, item: str) -> Targets:
    return _cells(ONIONS if item == ONION else DISHES) | _holding(kitchen, item)


def _holding(kitchen: Kitchen, item: str) -> Targets:
    return frozenset(cell for cell, held in kitchen.counters.items() if held == item)


def _free_counters(kitchen: Kitchen) -> Targets:
    return _cells(COUNTER).difference(kitchen.counters)


def _cells(tile: str) -> frozenset[Cell]:
    return frozenset(cell for cell, kind in TILES.items() if kind == tile)


# Scripted players: moving to the targets

_ROLES = {"all": _solo_targets, "onions": _onion_targets, "dishes": _dish_targets}
_WALKS = (STAY, *MOVES)


def oracle(view: OvercookedView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Play its half of a joint plan, if the partner has kept to the other half in the steps shown. Else play `solo`."""
    return {own[0]: 1} if (own := _planned_actions(view)) else solo(view, legal, rng)


def _oracle_with_ties(view: OvercookedView, legal: Sequence[str], rng: Random) -> ActionProbs:
    return uniform(own) if (own := _planned_actions(view)) else solo(view, legal, rng)


def _planned_actions(view: OvercookedView) -> list[str]:
    """The chef's action in each of the best joint plans. There are none if the partner hasn't kept to the first."""
    seat, partner = view["chef"], other(view["chef"])
    *earlier, now = map(Kitchen.from_frame, view["frames"])
    steps = zip(earlier, view["actions"], strict=True)
    is_followed = all(_plans(kitchen)[0][partner] == done[partner] for kitchen, done in steps)
    return [plan[seat] for plan in _plans(now)] if is_followed else []


def solo(view: OvercookedView, legal: Sequence[str], rng: Random, role: str = "all") -> ActionProbs:
    """Take a shortest path around the partner. When blocked it moves at random, so that no partner can mirror it."""
    if not isinstance(role, str) or role not in _ROLES:
        raise UsageError(f"solo: {unknown_name('role', str(role), _ROLES)}")
    seat, kitchen = view["chef"], Kitchen.from_frame(view["frames"][-1])
    chef, partner, targets = kitchen.chefs[seat], kitchen.chefs[other(seat)], _ROLES[role](kitchen, seat)
    if chef.faced in targets:
        return {_use(kitchen, seat): 1}
    open_moves = [move for move in MOVES if chef.moved(move).cell not in (chef.cell, partner.cell)]
    if not targets:
        return uniform(open_moves if partner.faced == chef.cell else [STAY])
    ways = {move: pose for move in MOVES if (pose := chef.moved(move)).cell != partner.cell}
    steps = {move: _steps_to(pose, targets, partner.cell) for move, pose in ways.items()}
    if (fewest := min(steps.values())) == math.inf:
        return uniform([STAY, *open_moves])
    return uniform([*(move for move in steps if steps[move] == fewest), *([STAY] if _was_blocked(view) else [])])


def _plans(kitchen: Kitchen) -> list[Sequence[str]]:
    """The best pairs of actions. The chef nearer to its target has priority, so they never deadlock."""
    targets = [_joint_targets(kitchen, seat) for seat in SEATS]
    order = sorted(SEATS, key=lambda seat: _steps_to(kitchen.chefs[seat], targets[seat]))
    uses = [[_use(kitchen, seat)] if kitchen.chefs[seat].faced in targets[seat] else [] for seat in SEATS]

    def delays(actions: Sequence[str]) -> list[float]:
        chefs = _walk(kitchen.chefs, actions)
        return [-1 if actions[seat] in uses[seat] else _delay(chefs[seat], targets[seat]) for seat in order]

    costs = {actions: delays(actions) for actions in product(*([*use, *_WALKS] for use in uses))}
    least = min(costs.values())
    return [actions for actions, cost in costs.items() if cost == least]


def _delay(chef: Chef, targets: Targets) -> float:
    return _steps_to(chef, targets) if targets else 0


def _use(kitchen: Kitchen, seat: int) -> str:
    """The action of a chef who faces its target: interact, or wait if that would do nothing yet."""
    actions = [INTERACT if chef == seat else STAY for chef in SEATS]
    return STAY if kitchen.after(actions) == kitchen.after([STAY, STAY]) else INTERACT


def _was_blocked(view: OvercookedView) -> bool:
    if not view["actions"]:
        return False
    seat = view["chef"]
    before, now = (Chef(**frame["chefs"][seat]) for frame in view["frames"][-2:])
    return before.moved(view["actions"][-1][seat]).cell != now.cell


# Perception

_CHEFS = "BG"
_OCCUPIED_COUNTER = "L"


class KitchenGrader(PerceptionGrader[OvercookedView, dict[str, Matrix]]):
    """Grades the kitchen as a matrix."""

    def truth(self, view: OvercookedView) -> dict[str, Matrix]:
        frame, grid = view["frames"][-1], [list(row) for row in LAYOUT]
        for symbol, chef in zip(_CHEFS, frame["chefs"], strict=True):
            grid[chef["y"]][chef["x"]] = symbol
        for counter in frame["counters"]:
            grid[counter["y"]][counter["x"]] = _OCCUPIED_COUNTER
        return {"grid": grid}

    def blank(self, view: OvercookedView) -> Mapping[str, object]:
        """The empty kitchen, which is the same in every picture."""
        return {"grid": [list(row) for row in LAYOUT]}

    def grade(self, answer: Mapping[str, object], truth: dict[str, Matrix]) -> Grade:
        return grade_matrix(answer.get("grid"), truth["grid"], set(TILES.values()))


SPEC = GameSpec(
    rules=Overcooked,
    policies={"oracle": oracle, "solo": solo},
    with_ties={"oracle": _oracle_with_ties},
    renderer="harness.renderers.games.overcooked:draw",
    grader=KitchenGrader(),
)
