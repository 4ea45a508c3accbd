"""Where the slots, the arcs and the camera are. With three objects, slots show where VET-Bench has them."""

from functools import cache
from itertools import product
from math import cos, sin, sqrt, tau

import numpy as np
from numpy.typing import NDArray

from harness.envs.shell_game.camera import Camera
from harness.envs.shell_game.plan import RESOLUTION, Game, Plan
from harness.envs.shell_game.scene import (
    CARD_LENGTH,
    CARD_WIDTH,
    CUP_HEIGHT,
    CUP_LIFT,
    CUP_RIM_RADIUS,
    SLOT_SPACING,
    Stage,
)

_CAMERAS: dict[Game, Camera] = {
    "cup": Camera(distance=50.0, elevation=36.87, aim_height=CUP_HEIGHT / 2 + 0.55, vertical_fov=24.0),
    "card": Camera(distance=114.2, elevation=90.0, aim_height=0.0, vertical_fov=12.0),
}
_CUP_ARC, _FAR_CUP_ARC = 6.0, 9.0
_CARD_ARC = 5.5
_CARD_CLEARANCE = 0.15


def slot_x(slot: int, objects: int) -> float:
    return (slot - (objects - 1) / 2) * SLOT_SPACING


def stage_for(plan: Plan) -> Stage:
    """The camera backs away until a longer row, or a narrower picture, fits."""
    width, height = plan.resolution
    scale = max(1.0, plan.objects / 3) * max(1.0, height / width * RESOLUTION[0] / RESOLUTION[1])
    camera = _CAMERAS[plan.game]._replace(distance=_CAMERAS[plan.game].distance * scale, width=width, height=height)
    if view := plan.view:
        camera = camera._replace(elevation=view.elevation, bearing=view.bearing, vertical_fov=view.vertical_fov)
        closest = camera.fitted_to(_bounds(plan.game, plan.objects)).distance
        camera = camera._replace(distance=round(closest * view.margin, 2))
    slots = tuple(slot_x(slot, plan.objects) for slot in range(plan.objects))
    return Stage(plan.game, camera, slots, scale, plan.appearance)


def arc_depth(game: Game, span: int) -> float:
    """How far from the row two objects swing when their slots are `span` apart."""
    if game == "cup":
        return _CUP_ARC if span == 1 else _FAR_CUP_ARC
    if span == 1:
        return _CARD_ARC
    # The flattest ellipse on which a card clears the corner of the first card that it passes.
    reach = span * SLOT_SPACING / 2
    first_overlap = reach - SLOT_SPACING + CARD_WIDTH
    return (CARD_LENGTH + _CARD_CLEARANCE) / sqrt(1 - (first_overlap / reach) ** 2)


@cache
def _bounds(game: Game, objects: int) -> NDArray[np.float64]:
    """The corners of an object's box, all along the widest swap and raised at the ends of the row."""
    x, y = (CUP_RIM_RADIUS, CUP_RIM_RADIUS) if game == "cup" else (CARD_WIDTH / 2, CARD_LENGTH / 2)
    top, lift = (CUP_HEIGHT, CUP_LIFT) if game == "cup" else (0.0, CARD_WIDTH)
    reach, depth = slot_x(objects - 1, objects), arc_depth(game, objects - 1)
    places = [(reach * cos(angle), depth * sin(angle), 0.0) for angle in np.linspace(0, tau, 73)]
    places += [(-reach, 0.0, lift), (reach, 0.0, lift)]
    return np.array([np.add(place, corner) for place in places for corner in product((-x, x), (-y, y), (0, top))])
