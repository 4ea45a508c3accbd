"""Outlines of shapes. Those in `SHAPE_OUTLINES` are centred on the origin and about fill the unit circle."""

import cmath
import math
from collections.abc import Mapping

from harness.renderers.puzzles.canvas import Outline, Point


def arc(centre: Point, radius: float, start: float, end: float, steps: int = 24) -> list[Point]:
    """Angles are in degrees, clockwise from the right."""
    angles = (start + (end - start) * step / steps for step in range(steps + 1))
    return [centre + cmath.rect(radius, math.radians(angle)) for angle in angles]


def box(top_left: Point, bottom_right: Point, rounding: float = 0) -> list[Point]:
    left, top = top_left.real + rounding, top_left.imag + rounding
    right, bottom = bottom_right.real - rounding, bottom_right.imag - rounding
    corners = (complex(right, bottom), complex(left, bottom), complex(left, top), complex(right, top))
    if not rounding:
        return list(corners)
    return [
        point for turn, corner in enumerate(corners) for point in arc(corner, rounding, 90 * turn, 90 * turn + 90, 8)
    ]


def placed(outline: Outline, centre: Point, scale: complex) -> list[Point]:
    """A complex `scale` turns the outline too."""
    return [centre + point * scale for point in outline]


def _regular(corners: int, radius: float) -> list[Point]:
    return arc(0, radius, -90, 270, corners)[:-1]


def _mirrored(right_half: Outline) -> list[Point]:
    return [*right_half, *(-point.conjugate() for point in reversed(right_half))]


_KEY_BLADE = [
    1.15 - 0.2j,
    1.15 + 0.62j,
    0.85 + 0.62j,
    0.85 + 0.2j,
    0.68 + 0.2j,
    0.68 + 0.55j,
    0.38 + 0.55j,
    0.38 + 0.2j,
]

SHAPE_OUTLINES: Mapping[str, Outline] = {
    "circle": _regular(64, 0.9),
    "square": box(-0.78 - 0.78j, 0.78 + 0.78j, 0.1),
    "triangle": placed(_regular(3, 1.12), 0.08j, 1),
    "diamond": [-1.12j, 0.8, 1.12j, -0.8],
    "hexagon": _regular(6, 1),
    "star": [point * (0.5 if index % 2 else 1) for index, point in enumerate(_regular(10, 1.15))],
    "cross": [point * 1j**turn for turn in range(4) for point in (-0.36 - 0.98j, 0.36 - 0.98j, 0.36 - 0.36j)],
    "heart": _mirrored([*arc(0.48 - 0.3j, 0.52, -157, 42), 1j]),
    "key": [*arc(-0.52, 0.66, 18, 342), *_KEY_BLADE],
    "door": [*arc(-0.3j, 0.76, 180, 360), 0.76 + 1j, -0.76 + 1j],
    "flag": [-0.72 + 1.05j, -0.72 - 1j, -0.52 - 1j, 1 - 0.38j, -0.52 + 0.24j, -0.52 + 1.05j],
}
SHAPE_HOLES: Mapping[str, Outline] = {"key": arc(-0.7, 0.2, 0, 360), "door": arc(-0.42 + 0.2j, 0.11, 0, 360)}
ARROW: Outline = [1.12, 0.1 + 0.9j, 0.1 + 0.42j, -0.95 + 0.42j, -0.95 - 0.42j, 0.1 - 0.42j, 0.1 - 0.9j]
"""Points to the right."""
BULB: Outline = [*arc(-0.15j, 0.62, 125, 415), 0.27 + 0.6j, -0.27 + 0.6j]
PAWN: Outline = _mirrored(
    [*arc(-0.58j, 0.42, -90, 55), 0.44 - 0.12j, 0.2 + 0.02j, 0.42 + 0.62j, 0.68 + 0.74j, 0.68 + 0.96j]
)
