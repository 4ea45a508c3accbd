"""Where every object is in the picture."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from harness.envs.shell_game.layout import stage_for
from harness.envs.shell_game.motion import objects_at, swap_start
from harness.envs.shell_game.plan import Plan
from harness.envs.shell_game.scene import CUP_HEIGHT

TRACK_SCALE = 1000


def slot_positions(plan: Plan) -> NDArray[np.float64]:
    """The centre of an object at rest in each slot, shaped (slot, 2), as x and y from 0 to 1000."""
    return image_tracks(plan, [swap_start(plan, 0) / 1000])[:, 0]


def image_tracks(plan: Plan, seconds: Iterable[float]) -> NDArray[np.float64]:
    """The objects' centres, shaped (object, time, 2), as x and y from 0 to 1000. The target's is at `plan.start`."""
    camera = stage_for(plan).camera
    to_centre = CUP_HEIGHT / 2 if plan.game == "cup" else 0.0
    centres = [[(prop.x, prop.y, prop.z + to_centre) for prop in objects_at(plan, time * 1000)] for time in seconds]
    pixels = camera.project(np.reshape(centres, (-1, plan.objects, 3))).swapaxes(0, 1)
    return np.asarray(pixels / (camera.width, camera.height) * TRACK_SCALE, np.float64)
