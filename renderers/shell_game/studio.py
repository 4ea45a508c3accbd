"""Shots, which are the pictures that Blender renders, and the conversion of their linear light to sRGB."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.media.cache import cached
from harness.renderers.shell_game import VERSION
from harness.renderers.shell_game.blender import Blender, PropSpec, SceneRequest, ShotRequest, may_use_gpu
from harness.renderers.shell_game.card_art import BACK, print_file
from harness.suites.vet import scene
from harness.suites.vet.gltf import packed_file
from harness.suites.vet.scene import CLEAR, COLOURS, FINISHES, LIGHTS, TABLES, Camera, Prop, StaticScene
from harness.utils.errors import UsageError

_SIZES = {
    "ball": {"radius": scene.BALL_RADIUS},
    "card": {"width": scene.CARD_WIDTH, "length": scene.CARD_LENGTH},
    "cup": {"rim_radius": scene.CUP_RIM_RADIUS, "top_radius": scene.CUP_TOP_RADIUS, "height": scene.CUP_HEIGHT},
    "screen": {"width": scene.SCREEN_WIDTH},
}
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_STRIPS = 16
_STEPS = 2**14 - 1
_SRGB = np.interp((np.arange(_STEPS + 1) + 0.5) / _STEPS, _LINEAR, np.arange(256)).round().astype(np.uint8)

Picture = NDArray[np.uint8]
"""sRGB, shaped (row, column, 3)."""
Pixels = NDArray[np.float32]
"""Linear light, shaped (row, column, channel). Alpha, if there is one, is premultiplied."""


class Box(NamedTuple):
    """A rectangle of the picture, in pixels. It may reach past the edges."""

    left: int
    top: int
    width: int
    height: int


class Shot(NamedTuple):
    """One render: a part of the picture, the props in it, and how many samples each pixel gets."""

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
    even_light: bool = False
    """Whether the light comes equally from all sides. The empty table looks the same, but has far less noise."""

    @property
    def recipe(self) -> tuple[object, ...]:
        """The shot as part of a cache key. A new field that it doesn't use moves no key."""
        return self if self.even_light else self[:-1]


class Studio(AbstractContextManager["Studio"]):
    """A source of shots of one scene. Blender runs from the first shot that needs it to the end of the `with` block."""

    def __init__(self, static_scene: StaticScene, keep_shots: bool = True) -> None:
        self.static_scene = static_scene
        self.whole_picture = Box(0, 0, static_scene.camera.width, static_scene.camera.height)
        self._use_gpu = may_use_gpu()
        self._keep_shots = keep_shots
        self._shots_not_kept: dict[tuple[Shot, Camera], NDArray[np.float16]] = {}
        self._blender: Blender | None = None

    def __exit__(self, *_: object) -> None:
        if self._blender:
            self._blender.close()
            self._blender = None

    def render(self, shot: Shot, camera: Camera | None = None) -> Pixels:
        """A shot from `camera`, or else from the scene's own."""
        if self._blender is None:
            self._blender = Blender(needs_denoiser=shot.denoise)
            if (problem := self._blender.set_up(self._scene_request())) and (model := self.static_scene.cup_model):
                raise UsageError(
                    f"doc_source.object_file: Blender can't use {model.file} ({problem}). Export it again as glTF 2.0 "
                    "(.glb), without compression."
                )
        request = self._shot_request(shot, camera or self.static_scene.camera)
        shape = round(shot.box.height * shot.zoom), round(shot.box.width * shot.zoom), 4
        reply = self._blender.ask(request, reply_size=int(np.prod(shape)) * np.float32().nbytes)
        return np.frombuffer(reply, np.float32).reshape(shape)

    def cached_render(self, shot: Shot, camera: Camera | None = None) -> Pixels:
        """A shot from the cache on disk or, without `keep_shots`, from memory. The pixels are the same either way."""
        camera = camera or self.static_scene.camera

        def take() -> NDArray[np.float16]:
            return self.render(shot, camera).astype(np.float16)

        if self._keep_shots:
            recipe = VERSION, self.static_scene._replace(camera=camera).recipe, shot.recipe
            file = cached("shell_game/shots", recipe, ".npy", lambda path: np.save(path, take()))
            return np.asarray(np.load(file), np.float32)
        if (pixels := self._shots_not_kept.get((shot, camera))) is None:
            pixels = self._shots_not_kept[shot, camera] = take()
        return pixels.astype(np.float32)

    def _scene_request(self) -> SceneRequest:
        look, model = self.static_scene.look, self.static_scene.cup_model
        return {
            "game": self.static_scene.game,
            "scale": self.static_scene.scale,
            "look": {
                "table": TABLES[look.table],
                "table_angle": look.table_angle,
                "trim": COLOURS[look.trim],
                "finish": FINISHES[look.finish],
                "light": LIGHTS[look.light],
                "brightness": look.brightness,
                "light_tilt": look.light_tilt,
                "light_bearing": look.light_bearing,
            },
            "sizes": _SIZES,
            "object_file": str(packed_file(model)) if model else None,
            "use_gpu": self._use_gpu,
        }

    def _shot_request(self, shot: Shot, camera: Camera) -> ShotRequest:
        return {
            "camera": {
                "position": camera.position,
                "elevation": camera.elevation,
                "bearing": camera.bearing,
                "pan": camera.pan,
                "focal_length": camera.focal_length,
                "width": camera.width,
                "height": camera.height,
            },
            "box": shot.box,
            "zoom": shot.zoom,
            "samples": shot.samples,
            "denoise": shot.denoise,
            "table": shot.table,
            "even_light": shot.even_light,
            "props": [self._prop_spec(prop, shot) for prop in shot.shown + shot.unseen],
        }

    def _prop_spec(self, prop: Prop, shot: Shot) -> PropSpec:
        colour = self.static_scene.look.colour
        sides = (prop.face or BACK, BACK) if prop.kind == "card" and shot.printed else ()
        return {
            "kind": prop.kind,
            "x": prop.x,
            "y": prop.y,
            "z": prop.z,
            "turn": prop.turn,
            "colour": None if prop.colour == CLEAR else COLOURS[prop.colour or colour],
            "banded": not prop.colour,
            "visible": prop in shot.shown,
            "prints": [str(print_file(side, colour)) for side in sides],
        }


def to_linear(picture: Picture) -> NDArray[np.float32]:
    """Convert 8-bit sRGB to linear light, in which all blending is done."""
    return _LINEAR.take(picture)


def to_srgb(linear: NDArray[np.float32]) -> Picture:
    """Convert linear light to 8-bit sRGB."""
    # Allocating the indices of a whole picture would cost more than filling them, so this works in strips.
    strips = np.array_split(linear, _STRIPS)
    return np.concatenate([_SRGB.take((strip * _STEPS).astype(np.intp), mode="clip") for strip in strips])
