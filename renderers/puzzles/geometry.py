"""Where a board's lattice falls in the picture."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

from harness.envs.puzzles.board import Board, Place
from harness.renderers.puzzles.canvas import SIDE, Point

_CELLS_SIDE = 432
_LINKED_SIDE = 376
_LARGEST_PAD = 38
_LARGEST_IN_A_ROW = 54


@dataclass(frozen=True)
class Geometry:
    origin: Point
    pitch: float
    radius: float
    """The room that a place has around its centre."""

    @classmethod
    def of(cls, board: Board) -> Self:
        points = max(board.width, board.height)
        middle = complex(SIDE, SIDE) / 2
        if board.arrangement == "grid":
            pitch = _CELLS_SIDE / points
            radius, middle = pitch / 2, middle + 8 + 8j  # The axes take the top and the left.
        elif board.arrangement in ("scatter", "row"):
            pitch = (_CELLS_SIDE + 18) / points
            radius = min(0.36 * pitch, _LARGEST_IN_A_ROW)
        else:
            # A lattice leaves half a step all round for its frames.
            pitch = (_CELLS_SIDE + 18) / points if board.arrangement == "lattice" else _LINKED_SIDE / (points - 1)
            closest = min(abs(complex(a.x - b.x, a.y - b.y)) for a, b in combinations(board.places, 2))
            radius = min(_LARGEST_PAD, 0.33 * pitch * closest)
        return cls(middle - pitch * complex(board.width - 1, board.height - 1) / 2, pitch, radius)

    def point(self, x: float, y: float) -> Point:
        return self.origin + self.pitch * complex(x, y)

    def centre(self, place: Place) -> Point:
        return self.point(place.x, place.y)
