"""Shots: the pictures that Blender is asked for."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.envs.shell_game import scene
from harness.envs.shell_game.scene import Prop, Stage
from harness.media.cache import cached
from harness.renderers.shell_game.blender import Blender
from harness.renderers.shell_game.card_art import BACK, print_file
from harness.renderers.shell_game.version import VERSION

_SIZES = {
    "ball": {"radius": scene.BALL_RADIUS},
    "card": {"width": scene.CARD_WIDTH, "length": scene.CARD_LENGTH},
    "cup": {"rim_radius": scene.CUP_RIM_RADIUS, "top_radius": scene.CUP_TOP_RADIUS, "height": scene.CUP_HEIGHT},
}

Pixels = NDArray[np.float32]
"""Linear light, shaped (row, column, channel). Alpha, if there is one, is premultiplied."""


class Box(NamedTuple):
    """A rectangle of the picture, in pixels. It may reach past the edges."""

    left: int
    top: int
    width: int
    height: int


class Shot(NamedTuple):
    box: Box
    samples: int
    shown: tuple[Prop, ...] = ()
    unseen: tuple[Prop, ...] = ()
    """Props that the camera looks through. They still cast shadows and reflect light."""
    table: bool = True
    """Whether the camera sees the table."""
    zoom: float = 1.0
    """Pixels of the shot for each pixel of the picture."""
    denoise: bool = False
    printed: bool = False
    """Whether cards have their art, or are blank."""


class Studio(AbstractContextManager["Studio"]):
    """Takes shots of one stage. Blender runs from the first shot that needs it to the end of the `with` block."""

    def __init__(self, stage: Stage, use_gpu: bool = False) -> None:
        self.stage = stage
        self.whole_picture = Box(0, 0, stage.camera.width, stage.camera.height)
        self._use_gpu = use_gpu
        self._blender: Blender | None = None

    def __exit__(self, *_: object) -> None:
        if self._blender:
            self._blender.close()
            self._blender = None

    def render(self, shot: Shot) -> Pixels:
        if self._blender is None:
            self._blender = Blender(needs_denoiser=shot.denoise)
            self._blender.ask(self._stage_request(), reply_size=0)
        shape = round(shot.box.height * shot.zoom), round(shot.box.width * shot.zoom), 4
        reply = self._blender.ask(_shot_request(shot), reply_size=int(np.prod(shape)) * np.float32().nbytes)
        return np.frombuffer(reply, np.float32).reshape(shape)

    def cached_render(self, shot: Shot) -> Pixels:
        def save(path: Path) -> None:
            np.save(path, self.render(shot).astype(np.float16))

        pixels: Pixels = np.load(cached("shell_game/shots", (VERSION, self.stage, shot), ".npy", save))
        return pixels.astype(np.float32)

    def _stage_request(self) -> dict[str, Any]:
        camera = self.stage.camera
        return {
            **self.stage._asdict(),
            "camera": {**camera._asdict(), "position": camera.position, "focal_length": camera.focal_length},
            "sizes": _SIZES,
            "use_gpu": self._use_gpu,
        }


def _shot_request(shot: Shot) -> dict[str, Any]:
    def describe(prop: Prop) -> dict[str, Any]:
        sides = (prop.face or BACK, BACK) if prop.kind == "card" and shot.printed else ()
        return {**prop._asdict(), "visible": prop in shot.shown, "prints": [str(print_file(side)) for side in sides]}

    return {**shot._asdict(), "props": [describe(prop) for prop in shot.shown + shot.unseen]}
