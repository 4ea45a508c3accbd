"""Reading movement from the four screens. Lengths are in pixels, and times in steps."""

from itertools import pairwise, takewhile
from typing import NamedTuple

from harness.envs.games.atari_pong.screen import BOTTOM, TOP
from harness.envs.games.game import View

_HALF_PADDLE, _HALF_BALL = 8, 2
# Measured: where the ball's middle is when it meets the right paddle, and each wall.
_CONTACT_X, _HIGHEST, _LOWEST = 141, 33.25, 193.75
_CLIMBS = (0, 4, -4, 8, -8, 12, -12)


class Arrival(NamedTuple):
    steps: float
    y: float


def paddle_path(view: View) -> list[float]:
    """The y of the right paddle's middle, oldest first."""
    return [_uncovered(sum(seen["right"]) / 2, _HALF_PADDLE) for seen in view["sights"]]


def arrival(view: View) -> Arrival | None:
    """Of the ball at the right paddle, if it is on its way."""
    balls = [seen["ball"] for seen in reversed(view["sights"])]
    flight = list(takewhile(lambda pair: all(pair) and pair[0][0] > pair[1][0], pairwise(balls)))
    if not flight or balls[0][0] > _CONTACT_X:
        return None
    now, *earlier = (_uncovered(ball[1], _HALF_BALL) for ball in balls[: len(flight) + 1])

    def misfit(climb: float) -> float:
        return sum(abs(_rebound(now - age * climb) - y) / age**2 for age, y in enumerate(earlier, 1))

    steps = (_CONTACT_X - balls[0][0]) / (balls[0][0] - balls[1][0])
    return Arrival(steps, _rebound(now + steps * min(_CLIMBS, key=misfit)))


def _uncovered(middle: float, half: float) -> float:
    """The middle of a whole thing, from the middle of what the walls leave in sight."""
    return middle + min(0, middle - half - TOP) + max(0, middle + half - BOTTOM)


def _rebound(y: float) -> float:
    """Where a ball is that would be at `y` if there were no walls."""
    span = _LOWEST - _HIGHEST
    return _LOWEST - abs((y - _HIGHEST) % (2 * span) - span)
