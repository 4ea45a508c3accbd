"""Which returns beat the cartridge's player.

It chases the ball at 2 pixels a frame but rests in one frame of 8, so it falls behind a steep ball. Whether it is far
enough behind at the end depends on where the ball last met a wall.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.atari_pong.motion import CONTACT, CROSSING, flights, slope_off

_SPEED, _REST_EVERY, _LOWEST = 2, 8, 200
_AIMS_BELOW = 6
_REACH_UP, _REACH_DOWN = -10, 8
_STARTS = np.array([(-12, 0), (0, 2), (12, 4), (0, 6)])
"""A spread of how far it may be from the ball when that is returned, and of when it rests."""
_RALLY, _OPENING = 0.3, 0.3
"""Against 1 for a point: the worth of a return that comes back, and the extra if it comes where a point can be won."""


@cache
def worth_of_returns() -> NDArray[np.float64]:
    """By how many frames into contact the ball is hit, its new slope and its y."""
    balls = flights()
    lag, rest = _STARTS.T[:, :, None, None]
    paddle, chase = (balls[0] + _AIMS_BELOW + lag) // _SPEED * _SPEED, []
    for frame, ball in enumerate(balls):
        moves = (frame + rest) % _REST_EVERY > 0
        paddle = np.minimum(paddle + moves * _SPEED * np.sign(ball + _AIMS_BELOW - paddle), _LOWEST)
        chase.append(ball - paddle)

    worths = []
    for late in range(CONTACT):
        offsets = np.array(chase[CROSSING + late :][:CONTACT])
        reached = (offsets >= _REACH_UP) & (offsets <= _REACH_DOWN)
        wins, delay = ~reached.any(axis=0), reached.argmax(axis=0)
        y = np.take_along_axis(balls[CROSSING + late :, None], delay[None], 0)[0]
        comes_to = balls[CROSSING + delay, slope_off(np.take_along_axis(offsets, delay[None], 0)[0]), y]
        opening = wins.mean(axis=0)[[-2, 2]].max(axis=0)[comes_to]
        worths.append(np.where(wins, 1, _RALLY + _OPENING * opening).mean(axis=0))
    return np.array(worths)
