"""The field's measures, in pixels from its top left. A heading is in degrees, clockwise from straight up."""

import math
from collections.abc import Sequence

WIDTH, HEIGHT = 1280, 720
WALL = 100
STRIDE, TURN = 25, 10

_HALF_PLAYER = 16

Point = Sequence[float]


def ahead(place: Point, heading: float, distance: float) -> tuple[float, float]:
    angle = math.radians(heading)
    return place[0] + distance * math.sin(angle), place[1] - distance * math.cos(angle)


def walked(place: Point, heading: float, strides: int) -> list[int]:
    """Where a player gets to, within the walls."""
    x, y = ahead(place, heading, strides * STRIDE)
    side = WALL + _HALF_PLAYER
    return [min(max(round(x), side), WIDTH - side), min(max(round(y), _HALF_PLAYER), HEIGHT - _HALF_PLAYER)]


def bearing(place: Point, goal: Point) -> float:
    return math.degrees(math.atan2(goal[0] - place[0], place[1] - goal[1]))
