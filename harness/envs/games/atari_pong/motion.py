"""How the ball flies and rebounds, as measured on the emulator. Lengths are in pixels, and times in frames."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.atari_pong.rules import FRAME_SKIP
from harness.envs.games.atari_pong.screen import BOTTOM, HEIGHT, TOP
from harness.envs.games.game import View

Ints = NDArray[np.int64]

CROSSING, CONTACT = 120, 5
"""The ball goes a pixel a frame: this long from paddle to paddle, and then this long within reach of one."""

_STEEPEST = 3
SLOPES = np.r_[: _STEEPEST + 1, -_STEEPEST:0]
"""The ball's fall in a frame, in an order that makes each slope its own index."""

_HALF_PADDLE, _HALF_BALL = 8, 2
_CONTACT_X = 140


class Arrival(NamedTuple):
    frames: int
    """Until the ball is within reach of the right paddle. Negative once it is."""
    ys: tuple[int, ...]
    """Of its middle, in each frame of contact."""


def paddle_path(view: View) -> list[float]:
    """The y of the right paddle's middle, oldest first."""
    return [_uncovered(sum(seen["right"]) / 2, _HALF_PADDLE) for seen in view["sights"]]


def arrival(view: View) -> Arrival | None:
    """Of the ball at the right paddle, if it is on its way."""
    # A wall can hide the ball for a frame.
    balls = {age * FRAME_SKIP: seen["ball"] for age, seen in enumerate(reversed(view["sights"])) if seen["ball"]}
    x = next((int(ball[0]) + age for age, ball in balls.items()), 0)
    flight = {age: int(_uncovered(ball[1], _HALF_BALL)) for age, ball in balls.items() if ball[0] + age == x}
    oldest, frames = max(flight, default=0), _CONTACT_X - x
    if len(flight) <= 1 or frames <= 1 - CONTACT or oldest + frames > CROSSING + CONTACT:
        return None
    # From the oldest, since near the right paddle the ball may be drawn a line too high.
    paths = flights()[:, :, flight[oldest]]
    slope = np.argmin(sum(abs(paths[oldest - age] - y) for age, y in flight.items()))
    return Arrival(frames, tuple(paths[oldest + frames :, slope][:CONTACT].tolist()))


@cache
def flights() -> Ints:
    """The ball's y, by the frames that it has flown, its first slope and its first y."""
    slope, y = np.meshgrid(SLOPES, np.arange(HEIGHT), indexing="ij")
    ys = []
    for _ in range(CROSSING + 2 * CONTACT):
        ys.append(y)
        bounces = np.where(slope < 0, y < TOP, y >= BOTTOM)
        slope = np.where(bounces, -slope, slope)
        y = y + slope + bounces * np.sign(slope)
    return np.array(ys)


def slope_off(offset: Ints) -> Ints:
    """Of a ball that hits a paddle this far below its middle."""
    return np.clip((offset + 1) // 4, -_STEEPEST, _STEEPEST)


def _uncovered(middle: float, half: float) -> float:
    """The middle of a whole thing, from the middle of what the walls leave in sight."""
    return middle + min(0, middle - half - TOP) + max(0, middle + half - BOTTOM)
