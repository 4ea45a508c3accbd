"""Where the slots, the arcs and the camera are. With three objects, slots show where VET-Bench has them."""

from math import sqrt

from harness.envs.shell_game.camera import Camera
from harness.envs.shell_game.plan import Game
from harness.envs.shell_game.scene import CARD_LENGTH, CARD_WIDTH, CUP_HEIGHT, SLOT_SPACING, Stage

_CAMERAS: dict[Game, Camera] = {
    "cup": Camera(distance=50.0, elevation=36.87, aim_height=CUP_HEIGHT / 2 + 0.55, vertical_fov=24.0),
    "card": Camera(distance=114.2, elevation=90.0, aim_height=0.0, vertical_fov=12.0),
}
_CUP_ARC, _FAR_CUP_ARC = 6.0, 9.0
_CARD_ARC = 5.5
_CARD_CLEARANCE = 0.15


def slot_x(slot: int, objects: int) -> float:
    return (slot - (objects - 1) / 2) * SLOT_SPACING


def stage_for(game: Game, objects: int) -> Stage:
    """The camera backs away until a longer row fits."""
    scale = max(1.0, objects / 3)
    camera = _CAMERAS[game]._replace(distance=_CAMERAS[game].distance * scale)
    return Stage(game, camera, tuple(slot_x(slot, objects) for slot in range(objects)), scale)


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
