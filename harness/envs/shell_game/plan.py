"""One game: where the target starts and which slots trade places. Slots count from 0, from the viewer's left."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Game = Literal["cup", "card"]

QUEEN_OF_HEARTS = "Q♥"


class Swap(NamedTuple):
    """The objects in two slots trade places. The one leaving `front` passes below the row in the picture."""

    front: int
    back: int

    def destination(self, slot: int) -> int:
        """Where the object in `slot` is afterwards."""
        return self.back if slot == self.front else self.front if slot == self.back else slot


def follow(slot: int, swaps: Iterable[Swap]) -> int:
    """Where the object in `slot` is after `swaps`."""
    for swap in swaps:
        slot = swap.destination(slot)
    return slot


@dataclass(frozen=True)
class Plan:
    """An object is known by the slot that it starts in, so `start` is also the name of the target."""

    game: Game
    objects: int
    start: int
    swaps: tuple[Swap, ...]
    faces: tuple[str, ...] = ()
    """Each card's rank and suit. Cups have none."""
    other_balls: tuple[int, ...] = ()
    """The starting slots of the balls after the first."""
    speed: float = 1.0
    """At 1 a swap takes 2 seconds."""

    @property
    def answer(self) -> int:
        """The target's last slot."""
        return follow(self.start, self.swaps)

    def slots_after(self, swaps_done: int) -> list[int]:
        """Each object's slot."""
        return [follow(slot, self.swaps[:swaps_done]) for slot in range(self.objects)]
