"""How far apart two frames may be before an object can be mistaken for another.

Let d be the largest move between two frames and Δ the least distance between two objects, both on the table. While
2d < Δ, the object nearest to where one was is the same object.
"""

from functools import cache
from itertools import combinations
from math import asin, pi

import numpy as np

from harness.envs.shell_game.layout import arc_depth
from harness.envs.shell_game.motion import swap_duration
from harness.envs.shell_game.plan import Game, Plan
from harness.envs.shell_game.scene import SLOT_SPACING

_ANGLES = np.linspace(0, pi, 1001)


def longest_safe_gap(plan: Plan) -> float | None:
    """Frames this many seconds apart, or more, give 2d >= Δ. None if nothing is swapped.

    It is the figure for the worst swaps that the plan's table allows, so all the shuffles of a task share it.
    """
    if not plan.swaps:
        return None
    return _safe_share_of_a_swap(plan.game, plan.objects) * swap_duration(plan) / 1000


@cache
def _safe_share_of_a_swap(game: Game, objects: int) -> float:
    """A swap is half a turn round an ellipse at an even rate, and a turn by θ moves at most 2 sin(θ/2) long radii."""
    ellipses = [(span * SLOT_SPACING / 2, arc_depth(game, span)) for span in range(1, objects)]
    separation = min(_least_separation(*ellipse) for ellipse in ellipses)
    return 2 * asin(separation / 4 / max(map(max, ellipses))) / pi


def _least_separation(reach: float, depth: float) -> float:
    """Among the two that swap and those that they pass. Any others are at least a slot away."""
    moving = reach * np.cos(_ANGLES) + 1j * depth * np.sin(_ANGLES)
    passed = np.arange(SLOT_SPACING - reach, reach, SLOT_SPACING)
    return min(float(np.min(np.abs(one - other))) for one, other in combinations([moving, -moving, *passed], 2))
