"""Colours from the Okabe-Ito palette, each with a pattern and a dash of its own, so that hue is never the only cue."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

from harness.renderers.puzzles.canvas import Canvas, Outline, Point
from harness.renderers.puzzles.outlines import arc, box

INK = "#1d2330"
PAPER = "#ffffff"
_UNCOLOURED = "#b9a48c"
_PITCH = 9


class Paint(NamedTuple):
    fill: str
    mark: Callable[[Point], Outline] | None
    """One tile of the pattern. Blue and yellow are plain: one is dark and the other light."""
    dashes: tuple[float, ...]
    """Lengths of line and gap in turn, in pixels. Empty for a solid line."""


def _stripe(tile: Point) -> Outline:
    return [tile + _PITCH * corner for corner in (1j, 1, 1.36, 0.36 + 1j)]


def _dot(tile: Point) -> Outline:
    return arc(tile, _PITCH / 4.4, 0, 360, 12)


def _bar(tile: Point) -> Outline:
    return box(tile, tile + _PITCH * (0.25 + 1j))


PAINTS: Mapping[str, Paint] = {
    "blue": Paint("#0072b2", None, ()),
    "orange": Paint("#e68a00", _stripe, (10, 13)),
    "green": Paint("#009e73", _dot, (0.1, 11)),
    "yellow": Paint("#f5dd42", None, (26, 13)),
    "pink": Paint("#d46fab", _bar, (12, 11, 0.1, 11)),
}


def paint(canvas: Canvas, outline: Outline, colour: str | None) -> None:
    """Fill an outline with a colour and its pattern, and ink its edge."""
    canvas.polygon(outline, PAINTS[colour].fill if colour else _UNCOLOURED)
    if colour and (mark := PAINTS[colour].mark):
        centre = sum(outline) / len(outline)
        reach = int(max(abs(point - centre) for point in outline) / _PITCH) + 2
        tiles = (centre + _PITCH * complex(*tile) for tile in product(range(-reach, reach + 1), repeat=2))
        canvas.pattern(outline, [mark(tile) for tile in tiles], PAPER)
    canvas.polygon(outline, None, INK)
