"""What happens in each game once the players have moved."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from harness.envs.games.game import SEATS
from harness.envs.games.grids.board import COLOURS, GridGame, moved, nearest, steps_toward

_RED_ITEM, _BLUE_ITEM = _COLOURED_ITEMS = (2, 3)
_MONSTER, *_APPLES = (2, 3, 4)


class CoinDilemma(GridGame):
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
        prey = self._rng.choice(nearest(cell, [self._cells[seat] for seat in SEATS]))
        self._cells[_MONSTER] = moved(cell, self._rng.choice(steps_toward(cell, prey, self._size)), self._size)


class BattleOfTheColors(GridGame):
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
