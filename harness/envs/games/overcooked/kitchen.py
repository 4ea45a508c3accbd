"""The kitchen, and what one step does to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from harness.envs.games.game import SEATS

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

Cell = tuple[int, int]


class Chef(NamedTuple):
    x: int
    y: int
    facing: str = "up"
    holds: str | None = None

    @property
    def cell(self) -> Cell:
        return self.x, self.y

    @property
    def faced(self) -> Cell:
        dx, dy = HEADINGS[self.facing]
        return self.x + dx, self.y + dy

    def moved(self, action: str) -> "Chef":
        """As if alone in the kitchen."""
        if action not in MOVES:
            return self
        turned = Chef(self.x, self.y, MOVES[action], self.holds)
        return Chef(*turned.faced, turned.facing, self.holds) if TILES[turned.faced] == FLOOR else turned


@dataclass
class Kitchen:
    chefs: list[Chef] = field(default_factory=lambda: [Chef(1, 2), Chef(3, 1)])
    onions: int = 0
    """In the pot."""
    cooked: int = 0
    """The pot's timer, which is 0 until it is started."""
    counters: dict[Cell, str] = field(default_factory=dict)
    score: int = 0

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        counters = {(each["x"], each["y"]): each["holds"] for each in saved["counters"]}
        chefs = [Chef(**each) for each in saved["chefs"]]
        return cls(chefs, saved["onions"], saved["cooked"], counters, saved["score"])

    def to_json(self) -> dict[str, Any]:
        return {
            "chefs": [chef._asdict() for chef in self.chefs],
            "onions": self.onions,
            "cooked": self.cooked,
            "counters": [{"x": x, "y": y, "holds": item} for (x, y), item in sorted(self.counters.items())],
            "score": self.score,
        }

    def after(self, actions: Sequence[str]) -> Self:
        kitchen = replace(self, chefs=list(self.chefs), counters=dict(self.counters))
        for seat in SEATS:
            if actions[seat] == INTERACT:
                chef = kitchen.chefs[seat]
                kitchen.chefs[seat] = chef._replace(holds=kitchen._interact(chef))
        kitchen.chefs = walk(kitchen.chefs, actions)
        # A pot that was started in this step has had its first tick.
        if 0 < self.cooked < COOKING_TIME:
            kitchen.cooked += 1
        return kitchen

    def _interact(self, chef: Chef) -> str | None:
        """What the chef holds afterwards."""
        tile = TILES[chef.faced]
        if tile == POT:
            return self._use_pot(chef.holds)
        if tile == COUNTER:
            return self._use_counter(chef.faced, chef.holds)
        if tile == WINDOW and chef.holds in (SOUP, THIN_SOUP):
            self.score += DELIVERY if chef.holds == SOUP else 0
            return None
        if tile == DISHES and not chef.holds:
            dishes = [*self.counters.values(), *(each.holds for each in self.chefs)]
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


def walk(chefs: Sequence[Chef], actions: Sequence[str]) -> list[Chef]:
    """Chefs who would meet in one cell, or swap cells, only turn."""
    first, second = moved = [chef.moved(action) for chef, action in zip(chefs, actions, strict=True)]
    if first.cell == second.cell or (first.cell, second.cell) == (chefs[1].cell, chefs[0].cell):
        return [chef._replace(facing=turned.facing) for chef, turned in zip(chefs, moved, strict=True)]
    return moved
