"""What a renderer is given: the things on the table in every frame, with nothing that tells like from like."""

from typing import Literal, NamedTuple

from harness.envs.shell_game.camera import Camera
from harness.envs.shell_game.look import Look
from harness.envs.shell_game.plan import Game

SLOT_SPACING = 8.0
BALL_RADIUS = 1.0
CUP_HEIGHT = 4.2
CUP_RIM_RADIUS = 2.0
CUP_TOP_RADIUS = 1.4
CUP_LIFT = 5.3
CARD_WIDTH = 4.5
CARD_LENGTH = 6.3
FACE_DOWN = 180.0


class Prop(NamedTuple):
    """A cup is placed by the centre of its rim, a ball by its lowest point and a card by its centre."""

    kind: Literal["ball", "card", "cup"]
    x: float
    y: float = 0.0
    z: float = 0.0
    turn: float = 0.0
    """A card's angle about its long axis, from 0 (face up) to `FACE_DOWN`."""
    face: str = ""
    """A card's rank and suit, for as long as they can be seen."""
    colour: str = ""
    """A ball's, or a cup's if it has one of its own."""


class Stage(NamedTuple):
    """What stays the same throughout a video."""

    game: Game
    camera: Camera
    slots: tuple[float, ...]
    """The x of each slot."""
    scale: float
    """How much more of the table the camera sees than it does in a game of three objects."""
    look: Look


Frame = tuple[Prop, ...]
"""Props in sorted order, so that frames that look the same are equal."""


class Clip(NamedTuple):
    stage: Stage
    fps: int
    segments: tuple[tuple[Frame, ...], ...]
    """The frames, cut where a swap starts. Videos on one stage share most of their segments."""

    @property
    def frames(self) -> list[Frame]:
        return [frame for segment in self.segments for frame in segment]
