"""The target's track through a plan, as a tracker would write it."""

from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray

from harness.envs.shell_game.motion import total_frames
from harness.envs.shell_game.plan import Game, Plan
from harness.envs.shell_game.tracks import image_tracks
from harness.scoring.tracks import SCALE, Point, write_tracks

STEP = 0.5
"""Seconds between two points. Molmo2 keeps to it at any frame rate."""

_LABELS: dict[Game, str] = {"cup": "the cup that contains the ball", "card": "the Queen of Hearts"}
_JITTER_AT_REST = 3 / 5

Trajectory = NDArray[np.float64]
"""An x and a y, from 0 to 1000, for each of a plan's `point_times`."""

Tracer = Callable[[Plan, Random], Trajectory]


def point_times(plan: Plan) -> list[float]:
    last_frame = (total_frames(plan) - 1) / plan.fps
    return [number * STEP for number in range(int(last_frame / STEP) + 1)]


def true_trajectory(plan: Plan, rng: Random) -> Trajectory:
    """A `Tracer` that leaves nothing to chance."""
    return np.asarray(image_tracks(plan, point_times(plan))[plan.start])


def track_text(plan: Plan, trajectory: Trajectory, jitter: int, rng: Random) -> str:
    """The `<tracks>` element, with each coordinate off by up to `jitter`."""
    points = []
    for number, (time, place) in enumerate(zip(point_times(plan), trajectory, strict=True)):
        is_at_rest = np.allclose(place, trajectory[max(number - 1, 0)], atol=1)
        reach = round(jitter * _JITTER_AT_REST) if is_at_rest else jitter
        x, y = (min(max(round(value) + rng.randint(-reach, reach), 0), SCALE) for value in place)
        points.append(Point(time, 1, x, y))
    return write_tracks(_LABELS[plan.game], points)
