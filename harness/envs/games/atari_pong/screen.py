"""The screen as rectangles, and the things that can be seen on it."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 160, 210
TOP, BOTTOM = 34, 194
"""The court, between its walls."""

_PADDLES = {"left": "#d5824a", "right": "#5cba5c"}
_BALL = "#ececec"
_RUN = re.compile(rb"(.)\1*", re.DOTALL)

Screen = Mapping[str, Any]
"""Every pixel: a `ground` colour, and `boxes` of [left, top, right, bottom, colour], less their right and bottom."""


def read_screen(shades: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> Screen:
    """`shades` has the palette's number for each pixel."""

    def colour(x: int, y: int) -> str:
        return f"#{rgb[y, x].tobytes().hex()}"

    # Nothing is ever drawn beside the score.
    ground = (WIDTH - 1, 1)
    changes = np.flatnonzero((shades[1:] != shades[:-1]).any(axis=1)) + 1
    boxes = [
        [left, top, right, bottom, colour(left, top)]
        for top, bottom in pairwise([0, *changes.tolist(), HEIGHT])
        for left, right in _runs(shades[top].tobytes(), int(shades[ground[::-1]]))
    ]
    return {"ground": colour(*ground), "boxes": boxes}


def sight(screen: Screen) -> dict[str, Any]:
    """Each paddle's [top, bottom] and the ball's middle, as far as they show. None for what doesn't show at all."""
    court = [box for box in screen["boxes"] if TOP <= box[1] < BOTTOM]
    paddles = {side: _outline(box for box in court if box[4] == colour) for side, colour in _PADDLES.items()}
    ball = _outline(box for box in court if box[4] == _BALL)
    return {
        **{side: paddle and paddle[1::2] for side, paddle in paddles.items()},
        "ball": ball and [(ball[0] + ball[2]) / 2, (ball[1] + ball[3]) / 2],
    }


@lru_cache(maxsize=4096)
def _runs(row: bytes, ground: int) -> list[tuple[int, int]]:
    return [run.span() for run in _RUN.finditer(row) if row[run.start()] != ground]


def _outline(boxes: Iterable[list[Any]]) -> list[int] | None:
    sides = list(zip(*boxes, strict=True))
    return [min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])] if sides else None
