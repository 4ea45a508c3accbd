"""The fast way to make a frame: sprites of the props and their shadows, laid over one render of the empty table."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from math import atan2, ceil, cos, degrees, hypot, radians, sin
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from harness.media.image import load_image
from harness.renderers.shell_game import sprites
from harness.renderers.shell_game.card_art import BACK, print_file
from harness.renderers.shell_game.sprites import SPRITE_ZOOM, Layers, Matrix, Points, Sprite
from harness.renderers.shell_game.studio import Box, Picture, Pixels, Shot, Studio, to_linear, to_srgb
from harness.suites.vet.plan import RESOLUTION
from harness.suites.vet.scene import (
    BALL_RADIUS,
    CARD_LENGTH,
    CARD_WIDTH,
    CLEAR,
    CUP_HEIGHT,
    CUP_LIFT,
    CUP_RIM_RADIUS,
    CUP_TOP_RADIUS,
    SCREEN_WIDTH,
    Camera,
    Frame,
    Prop,
)
from harness.suites.vet.staging import MOST_ORBIT, outermost_cameras

_WIDE_TABLE_SAMPLES = 4
# Enough for every prop that stands still while two move.
_CACHED_PROPS = 16

_BEARING_SPACING = MOST_ORBIT
# A user's object need not be round, so its shots must be closer together, or their blend would show it twice.
_OBJECT_SPACING, _OBJECT_BEARING_SPACING = 2.0, 4.0
_OBJECT_BOUNDS = np.array(
    [
        (CUP_RIM_RADIUS * cos(angle), CUP_RIM_RADIUS * sin(angle), z)
        for angle, z in product(np.linspace(0, 2 * np.pi, 24, endpoint=False), (0, CUP_HEIGHT))
    ]
)
_CUP_SHADOW_GROUND = sprites.rectangle(left=-6, right=11, near=-5.5, far=10)
# Most rays pass through a clear cup, and so say nothing of its colour.
_CLEAR_SAMPLES_FACTOR = 2
# Enough that the lattice points around a moving cup stay while its own outlines come and go.
_CACHED_OUTLINES = 64

_CARD_OUTLINE = sprites.rectangle(-CARD_WIDTH / 2, CARD_WIDTH / 2, -CARD_LENGTH / 2, CARD_LENGTH / 2)
# A view of a card stands for another whose angle from edge-on differs by less than this share.
_SIMILAR = 0.4
_INVISIBLE_DEGREES = 0.1
# Enough for every card of one video at every angle.
_CACHED_CARD_BODIES = 64

# Its shadow is drawn for these heights, and blended between them.
_SCREEN_HEIGHT_SPACING = 4.0

_CupAndBall = tuple[Prop, ...]
"""A cup, and then the ball under it if there is one."""
_Weighted = list[tuple[float, float]]
"""Points of the lattice along one axis, each with its weight."""


class Detail(NamedTuple):
    """How many shots the compositor takes, and with how many samples. Nearly all of Blender's time goes on samples."""

    row_spacing: float
    """The distance between shots of a cup, away from the viewer."""
    heights: tuple[float, ...]
    """Of the shots of a lifted cup. Its shadow changes fastest while it is close to the table."""
    table_samples: int
    even_light: bool
    """For the shot of the empty table, which then needs fewer samples."""
    resting_samples: int
    """A cup at rest shows a single shot for long, whereas a moving one averages the noise of several."""
    moving_samples: int
    shadow_samples: int
    cup_shadow_zoom: float
    flat_samples: int
    """For a card or the screen."""
    card_shadow_samples: int


FAST = Detail(
    row_spacing=3.0,
    heights=(0.0, 0.3, 0.8, 1.5, 2.5, 3.8, CUP_LIFT),
    table_samples=8,
    even_light=False,
    resting_samples=24,
    moving_samples=8,
    shadow_samples=32,
    cup_shadow_zoom=0.5,
    flat_samples=16,
    card_shadow_samples=8,
)
DRAFT = Detail(
    row_spacing=4.5,
    heights=(0.0, 0.8, 2.5, CUP_LIFT),
    table_samples=4,
    even_light=True,
    resting_samples=6,
    moving_samples=2,
    shadow_samples=16,
    cup_shadow_zoom=0.3,
    flat_samples=4,
    card_shadow_samples=4,
)
DETAILS = {"fast": FAST, "draft": DRAFT}
"""By quality. Journals know a video by the hash of its bytes, so changing a number here costs users their replies."""


class Compositor:
    """A painter of frames that reuses a few shots of each prop, so most frames need no call to Blender."""

    def __init__(self, studio: Studio, detail: Detail = FAST) -> None:
        self._studio, self._detail = studio, detail
        props = (_CupSprites if studio.static_scene.game == "cup" else _CardSprites)(studio, detail)
        self._layers = lru_cache(_CACHED_PROPS)(props.layers)
        self._screen_layers = lru_cache(1)(_ScreenSprites(studio, detail).layers)

    def paint(self, frame: Frame, camera: Camera | None = None) -> Picture:
        """The frame as `camera` sees it, or else the scene's own camera."""
        camera = camera or self._studio.static_scene.camera
        eye_x, eye_y, _ = camera.position
        covered = {prop: _ball_under(prop, frame) for prop in frame if prop.kind == "cup"}
        objects = (prop for prop in frame if prop.kind != "screen" and [prop] not in covered.values())
        farthest_first = sorted(objects, key=lambda prop: hypot(prop.x - eye_x, prop.y - eye_y), reverse=True)
        layers = [self._layers(camera, prop, *covered.get(prop, ())) for prop in farthest_first]
        layers += [self._screen_layers(camera, prop) for prop in frame if prop.kind == "screen"]
        canvas = self._table.copy() if camera == self._studio.static_scene.camera else self._table_from(camera)
        for shadow, _ in layers:
            under, change = _overlap(canvas, shadow)
            under *= 1 + change
        for _, bodies in layers:
            for body in bodies:
                under, over = _overlap(canvas, body)
                uncovered = 1 - over[..., 3]
                for channel in range(3):  # NumPy is slow to broadcast along so short an axis.
                    under[..., channel] = under[..., channel] * uncovered + over[..., channel]
        return to_srgb(canvas)

    @cached_property
    def _table(self) -> Pixels:
        return self._empty_table(self._studio.whole_picture, self._detail.table_samples).pixels

    def _table_from(self, camera: Camera) -> Pixels:
        """The table is flat and matte, so one view of it gives every other."""
        move = _ground_map(self._studio.static_scene.camera, camera)
        return sprites.blend(self._studio.whole_picture, [(1.0, self._wide_table, move)]).pixels

    @cached_property
    def _wide_table(self) -> Sprite:
        own = self._studio.static_scene.camera
        seen = (sprites.moved_box(self._studio.whole_picture, _ground_map(far, own)) for far in outermost_cameras(own))
        corners = [(box.left + side * box.width, box.top + side * box.height) for box in seen for side in (0, 1)]
        return self._empty_table(sprites.box_around(np.array(corners, np.float64)), _WIDE_TABLE_SAMPLES)

    def _empty_table(self, box: Box, samples: int) -> Sprite:
        shot = Shot(box, samples, even_light=self._detail.even_light)
        return Sprite(box, np.ascontiguousarray(self._studio.cached_render(shot)[..., :3]))


class _CupSprites:
    """The sprites of a cup at any position, made from renders of it at the points of a lattice.

    The renders around the cup are warped to its outline and blended by nearness, so its look changes smoothly.
    For a camera that goes round the table, the lattice also has several bearings.
    """

    def __init__(self, studio: Studio, detail: Detail) -> None:
        self._studio, self._detail = studio, detail
        self._camera = studio.static_scene.camera
        self._shadow_ground = _CUP_SHADOW_GROUND * sprites.away_from_light(studio)
        self._body = cache(self._render_body)
        self._shadow = cache(self._render_shadow)
        self._outline = lru_cache(_CACHED_OUTLINES)(self._trace_outline)

    def layers(self, camera: Camera, cup: Prop, ball: Prop | None = None) -> Layers:
        """The layers of a cup and of the ball under it. They go together, because the cup shades the ball.

        A ball that is under no cup comes alone, as `cup`.
        """
        heights = _neighbours(cup.z, self._detail.heights)
        nodes = [
            (x_weight * y_weight * z_weight * weight, _placed(cup, ball, x, y, z), view)
            for (x, x_weight), (y, y_weight), (z, z_weight), (view, weight) in product(
                *self._columns_and_rows(cup), heights, self._views(camera)
            )
        ]
        bodies = [self._body_of(prop, camera, nodes) for prop in (ball, cup) if prop]
        clear = cup.colour == CLEAR
        here = camera.project(self._shadow_ground + np.array([cup.x, cup.y, 0]))
        move = sprites.plane_map(self._camera.project(self._shadow_ground), here)
        shadows = [
            (weight, self._shadow(_placed(cup, ball if z or clear else None, 0.0, 0.0, z)), move)
            for z, weight in heights
        ]
        return Layers(sprites.blend(sprites.moved_box(shadows[0][1].box, move), shadows), tuple(bodies))

    def _columns_and_rows(self, cup: Prop) -> tuple[_Weighted, _Weighted]:
        scene = self._studio.static_scene
        columns = _multiples(cup.x, _OBJECT_SPACING) if scene.cup_model else _neighbours(cup.x, scene.slots)
        return columns, _multiples(cup.y, self._detail.row_spacing * scene.scale)

    def _views(self, camera: Camera) -> list[tuple[Camera, float]]:
        """The scene's camera, at the bearings on either side of that of `camera`."""
        spacing = _OBJECT_BEARING_SPACING if self._studio.static_scene.cup_model else _BEARING_SPACING
        return [
            (self._camera._replace(bearing=self._camera.bearing + turn) if turn else self._camera, weight)
            for turn, weight in _multiples(camera.bearing - self._camera.bearing, spacing)
        ]

    def _body_of(self, prop: Prop, camera: Camera, nodes: Sequence[tuple[float, _CupAndBall, Camera]]) -> Sprite:
        parts = []
        for weight, group, view in nodes:
            (node,) = (other for other in group if other.kind == prop.kind)
            # A ball under a cup that stands on the table barely lights it, so the empty cup's shot serves.
            shot_with = (node,) if node.kind == "cup" and node.z == 0 else group
            move = sprites.closest_affine_map(self._outline(node, view), self._outline(prop, camera))
            parts.append((weight, self._body(node, shot_with, view), move))
        return sprites.blend(self._box(prop, camera), parts)

    def _box(self, prop: Prop, camera: Camera) -> Box:
        if prop.kind == "cup" and self._studio.static_scene.cup_model:
            return sprites.box_around(camera.project(_OBJECT_BOUNDS + np.array([prop.x, prop.y, prop.z])))
        return sprites.box_around(self._outline(prop, camera))

    def _render_body(self, prop: Prop, group: _CupAndBall, camera: Camera) -> Sprite:
        box = self._box(prop, camera)
        cup, unseen = group[0], tuple(other for other in group if other != prop)
        is_resting = cup.y == 0 and cup.z in (0, CUP_LIFT)
        samples = self._detail.resting_samples if is_resting else self._detail.moving_samples
        if prop.colour == CLEAR:
            samples *= _CLEAR_SAMPLES_FACTOR
        shot = Shot(box, samples, shown=(prop,), unseen=unseen, table=False, zoom=SPRITE_ZOOM)
        return sprites.filtered(Sprite(box, self._studio.cached_render(shot, camera)))

    def _render_shadow(self, group: _CupAndBall) -> Sprite:
        box = sprites.box_around(self._camera.project(self._shadow_ground))
        shot = Shot(box, self._detail.shadow_samples, unseen=group, zoom=self._detail.cup_shadow_zoom)
        return sprites.shadow_of(self._studio, shot, smoothing=0.6)

    def _trace_outline(self, prop: Prop, camera: Camera) -> Points:
        """Points on a lower and an upper circle. They turn with the line of sight, as a round thing's outline does."""
        if prop.kind == "cup":
            circles = (CUP_RIM_RADIUS, 0.0), (CUP_TOP_RADIUS, CUP_HEIGHT)
        else:
            circles = (BALL_RADIUS, 0.0), (BALL_RADIUS, 2 * BALL_RADIUS)
        eye_x, eye_y, _ = camera.position
        # The lower circle's far half is out of sight.
        spans = np.linspace(-0.6 * np.pi, 0.6 * np.pi, 13), np.linspace(-np.pi, np.pi, 12, endpoint=False)
        points = []
        for (radius, z), span in zip(circles, spans, strict=True):
            angles = span + np.arctan2(eye_y - prop.y, eye_x - prop.x)
            points.append(np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(len(span), z)]))
        return camera.project(np.vstack(points) + np.array([prop.x, prop.y, prop.z]))


class _CardSprites:
    """The sprites of a card at any position, made from renders of a blank card at the table's centre.

    A card is flat and matte, so one view of it gives every other, and its art just multiplies its light.
    """

    def __init__(self, studio: Studio, detail: Detail) -> None:
        self._studio, self._detail = studio, detail
        self._camera = studio.static_scene.camera
        self._body = lru_cache(_CACHED_CARD_BODIES)(self._render_body)
        self._shadow = cache(self._render_shadow)

    def layers(self, camera: Camera, card: Prop) -> Layers:
        centred = card._replace(x=0.0, y=0.0, face="")
        shadow = self._shadow(centred)
        to_ground = sprites.plane_map(
            self._camera.project(_CARD_OUTLINE), camera.project(_CARD_OUTLINE + np.array([card.x, card.y, 0]))
        )
        return Layers(
            sprites.blend(sprites.moved_box(shadow.box, to_ground), [(1.0, shadow, to_ground)]),
            (self._body_of(card, centred, camera),) if abs(self._past_edge_on(card)) > _INVISIBLE_DEGREES else (),
        )

    def _body_of(self, card: Prop, centred: Prop, camera: Camera) -> Sprite:
        """Warp the centred card into place. Near edge-on the two views differ too much, so render it in place."""
        angle, centred_angle = self._past_edge_on(card), self._past_edge_on(centred)
        model = centred if abs(angle - centred_angle) < _SIMILAR * abs(centred_angle) else card._replace(face="")
        corners = _card_corners(card, camera)
        body = self._body(model, card.face if angle < 0 else BACK)
        return sprites.blend(
            sprites.box_around(corners), [(1.0, body, sprites.plane_map(_card_corners(model, self._camera), corners))]
        )

    def _render_body(self, card: Prop, side: str) -> Sprite:
        corners = _card_corners(card, self._camera)
        shot = Shot(
            sprites.box_around(corners), self._detail.flat_samples, shown=(card,), table=False, zoom=SPRITE_ZOOM
        )
        body = Sprite(shot.box, self._studio.cached_render(shot))
        body.pixels[..., :3] *= _art_over(body, corners, print_file(side, self._studio.static_scene.look.colour))
        return sprites.filtered(body)

    def _render_shadow(self, card: Prop) -> Sprite:
        """The higher the card, the farther and softer its shadow."""
        reach = 1 + card.z
        ground = (
            _CARD_OUTLINE
            + np.sign(_CARD_OUTLINE) * reach
            + np.array([reach, reach, 0]) / 3 * sprites.away_from_light(self._studio)
        )
        box = sprites.box_around(self._camera.project(ground))
        shot = Shot(box, self._detail.card_shadow_samples, unseen=(card,))
        return sprites.shadow_of(self._studio, shot, smoothing=0.4 + card.z * self._camera.height / RESOLUTION[1])

    def _past_edge_on(self, card: Prop) -> float:
        """How many degrees the card has turned past edge-on. Negative while the camera sees its face."""
        eye_x, _, eye_z = self._camera.position
        return card.turn - degrees(atan2(eye_z - card.z, card.x - eye_x))


class _ScreenSprites:
    """The sprites of the screen. It is flat and matte, and is stretched as it rises, so one shot gives every view."""

    def __init__(self, studio: Studio, detail: Detail) -> None:
        self._studio, self._detail = studio, detail
        self._camera = studio.static_scene.camera
        self._body = cache(self._render_body)
        self._shadow = cache(self._render_shadow)

    def layers(self, camera: Camera, screen: Prop) -> Layers:
        model, corners = screen._replace(z=2 * CUP_HEIGHT), _screen_corners(screen, camera)
        stretch = sprites.plane_map(_screen_corners(model, self._camera), corners)
        move = _ground_map(self._camera, camera)
        heights = _multiples(screen.z, _SCREEN_HEIGHT_SPACING)
        shadows = [(weight, self._shadow(screen._replace(z=z)), move) for z, weight in heights if z]
        return Layers(
            sprites.blend(sprites.moved_box(shadows[-1][1].box, move), shadows),
            (sprites.blend(sprites.box_around(corners), [(1.0, self._body(model), stretch)]),),
        )

    def _render_body(self, screen: Prop) -> Sprite:
        box = sprites.box_around(_screen_corners(screen, self._camera))
        shot = Shot(box, self._detail.flat_samples, shown=(screen,), table=False, zoom=SPRITE_ZOOM)
        return sprites.filtered(Sprite(box, self._studio.cached_render(shot)))

    def _render_shadow(self, screen: Prop) -> Sprite:
        reach = SCREEN_WIDTH + screen.z
        ground = sprites.rectangle(-reach, reach, -SCREEN_WIDTH, reach) + np.array([screen.x, screen.y, 0])
        box = sprites.box_around(self._camera.project(ground))
        shot = Shot(box, self._detail.shadow_samples, unseen=(screen,), zoom=0.2)
        return sprites.shadow_of(self._studio, shot, smoothing=0.8)


def _card_corners(card: Prop, camera: Camera) -> Points:
    turn = radians(card.turn)
    axes = np.array([(cos(turn), 0, -sin(turn)), (0, 1, 0), (0, 0, 0)])
    return camera.project(_CARD_OUTLINE @ axes + np.array([card.x, card.y, card.z]))


def _screen_corners(screen: Prop, camera: Camera) -> Points:
    corners = product((-SCREEN_WIDTH / 2, SCREEN_WIDTH / 2), (0, screen.z))
    return camera.project([(screen.x + aside, screen.y, z) for aside, z in corners])


def _ground_map(source: Camera, target: Camera) -> Matrix:
    """From where one camera sees a point of the table to where another does."""
    return sprites.plane_map(source.project(_CUP_SHADOW_GROUND), target.project(_CUP_SHADOW_GROUND))


def _ball_under(cover: Prop, frame: Frame) -> list[Prop]:
    return [prop for prop in frame if (prop.kind, prop.x, prop.y) == ("ball", cover.x, cover.y)]


def _overlap(canvas: Pixels, sprite: Sprite) -> tuple[Pixels, Pixels]:
    """Views of the pixels that the two have in common."""
    left, top, width, height = sprite.box
    under = canvas[max(top, 0) : top + height, max(left, 0) : left + width]
    return under, sprite.pixels[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]


def _placed(cup: Prop, ball: Prop | None, x: float, y: float, z: float) -> _CupAndBall:
    cup = cup._replace(x=x, y=y, z=z)
    return (cup, ball._replace(x=x, y=y)) if ball else (cup,)


def _multiples(value: float, spacing: float) -> _Weighted:
    """The neighbours of `value` among the multiples of `spacing`."""
    upper = ceil(value / spacing)
    return _neighbours(value, ((upper - 1) * spacing, upper * spacing))


def _neighbours(value: float, nodes: Sequence[float]) -> _Weighted:
    """The nodes on either side of `value`, with the weights that interpolate it. A node of no weight is left out."""
    upper = min(bisect_right(nodes, value), len(nodes) - 1)
    low, high = nodes[upper - 1], nodes[upper]
    share = (value - low) / (high - low)
    return [(node, weight) for node, weight in ((low, 1 - share), (high, share)) if weight > 0]


def _art_over(body: Sprite, corners: Points, file: Path) -> Pixels:
    """The art in `file`, pixel for pixel with `body`. It is shrunk first, since a warp alone would alias."""
    width, height = np.ceil(np.ptp(corners, axis=0) * SPRITE_ZOOM).astype(int)
    art = cv2.resize(to_linear(np.asarray(load_image(file))), (width, height), interpolation=cv2.INTER_AREA)
    art_corners = sprites.rectangle(0, width, height, 0)[:, :2] - 0.5
    move = body.from_picture @ sprites.plane_map(art_corners, corners)
    size = body.pixels.shape[1], body.pixels.shape[0]
    return np.asarray(cv2.warpPerspective(art, move, size, borderMode=cv2.BORDER_REPLICATE), np.float32)
