"""Meeting the ball with a chosen part of the paddle, by dynamic programming.

One step moves the paddle further than its length, late and by a varying amount, so no simple rule can do it. A state
is the paddle's last two moves and the ball's offset from its middle. Lengths are in pixels, downward.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.atari_pong.rules import DOWN, FRAME_SKIP, STAY, STICKINESS, UP

_ACTIONS, _DIRECTIONS = (STAY, UP, DOWN), np.array([0, -1, 1])
_DIAL_SPEED = 5.7
_LONGEST_MOVE, _WIDEST_OFFSET, _HORIZON = 24, 44, 12
_MOVES = np.arange(-_LONGEST_MOVE, _LONGEST_MOVE + 1, 2)
_OFFSETS = np.arange(-_WIDEST_OFFSET, _WIDEST_OFFSET + 1)
_REACH = 10.8
"""A ball further off centre is missed."""
_COST_OF_A_MISS, _COST_OF_A_MOVE, _BLUR = 0.8, 0.003, 0.5


def aim(path: list[float], y: float, steps: float, edges: tuple[float, ...]) -> str:
    """For a ball that reaches `y` in `steps`. A hit further off centre than one of `edges` wins the point."""
    offset = round(y - path[-1])
    if abs(offset) > _WIDEST_OFFSET:
        return DOWN if offset > 0 else UP
    # The paddle is redrawn twice a step.
    whole_steps, halves = divmod(max(0, int(2 * steps - 0.5) - 1), 2)
    older, newer = _index(np.diff(path[-3:]))
    return _ACTIONS[_plans(edges, halves)[min(whole_steps, _HORIZON)][newer, older, offset + _WIDEST_OFFSET]]


@cache
def _plans(edges: tuple[float, ...], halves: int) -> list[NDArray[np.int8]]:
    """For each number of whole steps left, the best action by newer move, older move and offset."""

    def beyond(edge: float) -> NDArray[np.float64]:
        return np.asarray(0.5 + 0.5 * np.tanh((np.sign(edge) * _OFFSETS - abs(edge)) / (2 * _BLUR)))

    wins = sum(beyond(edge) - beyond(np.sign(edge) * _REACH) for edge in edges)
    worth = wins - _COST_OF_A_MISS * (beyond(_REACH) + beyond(-_REACH) + abs(_OFFSETS) / 1000)
    offsets_after = np.clip(_OFFSETS - _MOVES[:, None], -_WIDEST_OFFSET, _WIDEST_OFFSET) + _WIDEST_OFFSET
    odds, later, plans = _move_odds()[halves], worth[offsets_after], []
    for _ in range(_HORIZON + 1):
        values = odds @ later - _COST_OF_A_MOVE * abs(_DIRECTIONS)[:, None, None, None]
        plans.append(values.argmax(axis=0).astype(np.int8))
        odds, later = _move_odds()[1], np.take_along_axis(values.max(axis=0).swapaxes(0, 1), offsets_after[None], 2)
    return plans


@cache
def _move_odds() -> NDArray[np.float64]:
    """Of each move in half a step and in a whole one, by action, newer move and older move.

    They are counted on a model of the paddle: every second frame, it goes halfway to where its dial was a frame ago.
    """
    rng, paddles, steps = np.random.default_rng(0), 5000, 30
    actions = rng.choice(len(_ACTIONS), (steps, paddles), p=[0.5, 0.25, 0.25])
    held, dial = np.zeros(paddles), rng.uniform(0, 2, paddles)
    place, shown = dial, []
    for frame, action in enumerate(actions.repeat(FRAME_SKIP, axis=0)):
        if frame % 2:
            place = (place + dial) / 2
            shown.append(2 * np.round(place / 2))
        held = np.where(rng.random(paddles) < STICKINESS, held, _DIRECTIONS[action])
        dial = dial + _DIAL_SPEED * held
    halfway, whole = np.array(shown[::2]), np.array(shown[1::2])
    moves = _index(np.diff(whole, axis=0))
    counts = np.full((2, len(_ACTIONS), *[len(_MOVES)] * 3), 1e-3)
    for half, coming in enumerate((_index(halfway[3:] - whole[2:-1]), moves[2:])):
        np.add.at(counts[half], (actions[3:], moves[1:-1], moves[:-2], coming), 1)
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _index(moves: NDArray[np.float64]) -> NDArray[np.int64]:
    return (np.clip(moves, -_LONGEST_MOVE, _LONGEST_MOVE).astype(np.int64) + _LONGEST_MOVE) // 2
