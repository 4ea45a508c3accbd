"""Meeting the ball with the best part of the paddle, by dynamic programming.

One step moves the paddle further than its length, late and by a varying amount, so no simple rule can do it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.atari_pong.motion import CONTACT, Arrival, slope_off
from harness.envs.games.atari_pong.opponent import worth_of_returns
from harness.envs.games.atari_pong.paddle import DELAY_ODDS, TURNS, belief, drawn, mechanics
from harness.envs.games.atari_pong.rules import FRAME_SKIP
from harness.envs.games.atari_pong.screen import HEIGHT

_REACH_UP, _REACH_DOWN = -8, 9
_COST_OF_A_MISS, _COST_OF_A_MOVE = 2, 0.002
"""Against 1 for a point won."""


def aim(path: Sequence[float], coming: Arrival) -> str:
    """For a paddle that was seen at the ys of `path`."""
    return list(TURNS)[np.argmax(_values(*coming) @ belief(path))]


@lru_cache(maxsize=256)
def _values(frames: int, ys: tuple[int, ...]) -> NDArray[np.float64]:
    """Of each action in each state of the paddle, with the best play after it."""
    _, after, during = mechanics()
    if frames + CONTACT - 1 > FRAME_SKIP:
        values = _values(frames - FRAME_SKIP, ys).max(axis=0)[after]
    else:
        values = np.full(after.shape, -_COST_OF_A_MISS)
    # Backward, since the first touch is the one that counts.
    for frame in reversed(range(FRAME_SKIP)):
        if 0 <= (late := frame + 1 - frames) < CONTACT:
            ball, paddles = ys[late], np.arange(HEIGHT)
            hits = (ball - drawn(paddles) >= _REACH_UP) & (ball - drawn(paddles) <= _REACH_DOWN)
            worths = worth_of_returns()[late, slope_off(ball - paddles), ball]
            values = np.where(hits[during[frame]], worths[during[frame]], values)
    return np.asarray(DELAY_ODDS @ values - _COST_OF_A_MOVE * np.abs([*TURNS.values()])[:, None])
