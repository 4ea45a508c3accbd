"""The scenery behind a board. It is faint and large, so that it can't be taken for part of the puzzle."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from harness.renderers.puzzles.canvas import SIDE, Canvas
from harness.renderers.puzzles.outlines import box

_CORNER = complex(SIDE, SIDE)
_BORDER = 14 + 14j
_SHADE = "#00000017"
_LIGHT = "#ffffff24"


def _hills(canvas: Canvas) -> None:
    for layer in range(4):
        ridge = [complex(x, 170 + 90 * layer + 30 * math.sin(x / 85 + 2.2 * layer)) for x in range(0, SIDE + 1, 8)]
        canvas.polygon([*ridge, _CORNER, SIDE * 1j], _SHADE)


def _peaks(canvas: Canvas) -> None:
    for x, y in ((90, 110), (410, 70), (250, 230), (30, 330), (470, 310)):
        canvas.polygon(
            [complex(x, y), complex(x + 0.8 * (SIDE - y), SIDE), complex(x - 0.8 * (SIDE - y), SIDE)], _SHADE
        )


def _ripples(canvas: Canvas) -> None:
    for radius in range(70, 400, 64):
        canvas.disc(_CORNER / 2, radius, None, _LIGHT, 32)


def _glow(canvas: Canvas) -> None:
    for radius in range(90, 500, 100):
        canvas.disc(SIDE, radius, "#ffffff14")


def _stripes(canvas: Canvas) -> None:
    for x in range(-SIDE, SIDE, 64):
        canvas.polygon([x, x + 32, x + 32 + _CORNER, x + _CORNER], _LIGHT)


def _bricks(canvas: Canvas) -> None:
    for row, y in enumerate(range(0, SIDE, 32)):
        for x in range(-32 * (row % 2), SIDE, 64):
            canvas.polygon(box(complex(x + 2, y + 2), complex(x + 62, y + 30), 4), _LIGHT)


class Theme(NamedTuple):
    sky: str
    ground: str
    scenery: Callable[[Canvas], None]
    panel: str
    """Translucent. The board is drawn on it."""
    line: str
    """Stands out from the panel."""
    wall: str


THEMES: Mapping[str, Theme] = {
    "canyon": Theme("#f6c48a", "#d9764a", _peaks, "#fff6eac4", "#7a3d22", "#a8603c"),
    "casino": Theme("#17694a", "#0b3d2b", _ripples, "#0d4a34c0", "#e9cf85", "#07281c"),
    "dungeon": Theme("#4b4658", "#2a2733", _bricks, "#26232ed0", "#d8d0c0", "#5d566c"),
    "gallery": Theme("#a4424d", "#712b38", _stripes, "#fbf6ecfa", "#5b3a29", "#8a6a55"),
    "glacier": Theme("#cfeafa", "#86bfe3", _peaks, "#f2faffa8", "#28577a", "#4f83ad"),
    "laboratory": Theme("#9fd6d2", "#5aa7ad", _bricks, "#f3fbfbe4", "#2f5f66", "#4c858c"),
    "meadow": Theme("#bfe4f5", "#a9d67f", _hills, "#fbfff2a8", "#3d6130", "#5f8a4a"),
    "metro": Theme("#56637a", "#333c4e", _stripes, "#f7f8fafa", "#3b4457", "#56637a"),
    "night": Theme("#2c3a72", "#141a38", _hills, "#141a3870", "#aab6e8", "#0c1026"),
    "orchard": Theme("#e4f0b8", "#8cc269", _hills, "#fdfdeec0", "#6b4f2e", "#5f8a4a"),
    "pond": Theme("#7cc7d6", "#3f94b0", _ripples, "#eefafcc8", "#245c70", "#3c7f96"),
    "space": Theme("#35246b", "#0d0b26", _glow, "#0d0b2690", "#b9b0ee", "#2b2456"),
}


def backdrop(theme: Theme) -> Canvas:
    canvas = Canvas(theme.sky, theme.ground)
    theme.scenery(canvas)
    canvas.polygon(box(_BORDER, _CORNER - _BORDER, 18), theme.panel)
    return canvas
