"""How the right paddle moves, as measured on the emulator.

An action turns a dial by a notch in each frame. Every second frame, the paddle goes halfway to where the dial points.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.atari_pong.motion import Ints
from harness.envs.games.atari_pong.rules import DOWN, FRAME_SKIP, STAY, STICKINESS, UP
from harness.envs.games.atari_pong.screen import HEIGHT

TURNS = {STAY: 0, UP: -1, DOWN: 1}
DELAY_ODDS = -np.diff(STICKINESS ** np.arange(FRAME_SKIP + 1), append=0)
"""That the last action carries on for 0 to 4 frames of a step."""

# Where the dial points, in hundredths of a pixel. It turns further up than the paddle can go.
_DIAL_TOP, _DIAL_START, _DIAL_BOTTOM, _NOTCH = 886, 10420, 19955, 575
_HIGHEST = 32
_STATES = (HEIGHT, _DIAL_BOTTOM + 1, len(TURNS))
"""A state is the y, the dial and the last action, packed into one number."""
_USUAL_ACTIONS = np.array([0.6, 0.2, 0.2])


class Mechanics(NamedTuple):
    """Of every state that the paddle can be in between steps."""

    y: Ints
    """Of its middle."""
    after: Ints
    """The next state, by action, delay and state."""
    during: Ints
    """Its y, by frame of the step, action, delay and state."""


@cache
def mechanics() -> Mechanics:
    states = new = np.ravel_multi_index(([_DIAL_START // 100], [_DIAL_START], [0]), _STATES)
    while len(new := np.setdiff1d(_step(new)[0], states)):
        states = np.union1d(states, new)
    after, during = _step(states)
    return Mechanics(np.unravel_index(states, _STATES)[0], np.searchsorted(states, after), during)


def drawn(y: Ints) -> Ints:
    """The paddle shows, and stops the ball, on even lines only."""
    return y + y % 2


def belief(path: Sequence[float]) -> NDArray[np.float64]:
    """The odds of each state, for a paddle that was seen at these ys, a step apart."""
    y, after, _ = mechanics()
    shown, odds = drawn(y), np.zeros(len(y))
    for seen in path:
        possible = np.flatnonzero(odds)
        flows = np.outer(np.outer(_USUAL_ACTIONS, DELAY_ODDS), odds[possible])
        odds = np.bincount(after[..., possible].ravel(), flows.ravel(), len(y)) * (shown == seen)
        if not odds.any():
            odds = np.where(shown == seen, 1.0, 0.0)
    return odds


def _step(states: Ints) -> tuple[Ints, Ints]:
    """The next states and the ys on the way, laid out as in `Mechanics`."""
    action, delay, state = np.meshgrid(range(len(TURNS)), range(len(DELAY_ODDS)), states, indexing="ij")
    y, dial, held = np.unravel_index(state, _STATES)
    ys = []
    for frame in range(FRAME_SKIP):
        ys.append(y)
        held = np.where(frame < delay, held, action)
        dial = np.clip(dial + _NOTCH * np.take([*TURNS.values()], held), _DIAL_TOP, _DIAL_BOTTOM)
        if frame % 2 == 0:
            y = (y + np.maximum(dial // 200 * 2, _HIGHEST)) // 2
    return np.ravel_multi_index((y, dial, held), _STATES), np.array(ys)
