"""Players of the right paddle. They know only what the four screens show."""

from collections.abc import Sequence
from random import Random

from harness.envs.games.atari_pong.aiming import aim
from harness.envs.games.atari_pong.motion import arrival, paddle_path
from harness.envs.games.atari_pong.rules import DOWN, STAY, UP
from harness.envs.games.atari_pong.screen import BOTTOM, TOP
from harness.envs.games.game import Odds, View

_MIDDLE = (TOP + BOTTOM) / 2
_NEAR_ENOUGH, _DRIFT = 12, 0.6


def follow(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Keeps level with the ball."""
    ball = view["sights"][-1]["ball"]
    return _steer(view, ball[1] if ball else _MIDDLE)


def intercept(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Goes to where the ball will arrive, and meets it with an end of the paddle if that wins the point."""
    if (coming := arrival(view)) is None:
        return _steer(view, _MIDDLE)
    return {aim(paddle_path(view), coming): 1}


def _steer(view: View, y: float) -> Odds:
    before, now = paddle_path(view)[-2:]
    gap = y - now - _DRIFT * (now - before)
    return {STAY if abs(gap) <= _NEAR_ENOUGH else DOWN if gap > 0 else UP: 1}
