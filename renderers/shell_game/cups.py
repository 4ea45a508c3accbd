"""A cup anywhere, from renders of it at the points of a lattice."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import product
from math import ceil

import numpy as np

from harness.envs.shell_game.scene import BALL_RADIUS, CUP_HEIGHT, CUP_LIFT, CUP_RIM_RADIUS, CUP_TOP_RADIUS, Prop
from harness.renderers.shell_game import sprites
from harness.renderers.shell_game.sprites import SPRITE_ZOOM, Layers, Points, Sprite
from harness.renderers.shell_game.studio import Shot, Studio

_ROW_SPACING = 3.0
# A shadow changes fastest while its cup is close to the table.
_HEIGHTS = (0.0, 0.3, 0.8, 1.5, 2.5, 3.8, CUP_LIFT)
_SHADOW_GROUND = sprites.rectangle(left=-6, right=11, near=-5.5, far=10)
# A cup at rest shows a single shot for long, whereas a moving one averages the noise of several.
_RESTING_SAMPLES, _MOVING_SAMPLES = 24, 8
_SHADOW_SAMPLES = 32


class Cups:
    """The lattice points around a cup are each warped to its outline and blended by nearness, so nothing pops."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._camera = studio.stage.camera
        self._body = cache(self._shoot_body)
        self._shadow = cache(self._shoot_shadow)

    def layers(self, cup: Prop) -> Layers:
        """A raised cup brings the ball under it along, because it shades the ball."""
        spacing = _ROW_SPACING * self._studio.stage.scale
        row = ceil(cup.y / spacing)
        columns = _neighbours(cup.x, self._studio.stage.slots)
        rows = _neighbours(cup.y, ((row - 1) * spacing, row * spacing))
        heights = _neighbours(cup.z, _HEIGHTS)
        outline = self._outline(cup)
        views = []
        for (x, x_weight), (y, y_weight), (z, z_weight) in product(columns, rows, heights):
            node = Prop("cup", x, y, z)
            move = sprites.closest_affine_map(self._outline(node), outline)
            views.append((x_weight * y_weight * z_weight, self._body(node, node), move))
        bodies = [sprites.blend(sprites.box_around(outline), views)]
        if cup.z > 0:
            bodies.insert(0, self._ball_under(cup, heights))
        return Layers(self._shadow_under(cup, heights), tuple(bodies))

    def _ball_under(self, cup: Prop, heights: Sequence[tuple[float, float]]) -> Sprite:
        views = [(weight, self._body(Prop("ball", cup.x), cup._replace(z=z)), np.eye(3)) for z, weight in heights]
        return sprites.blend(views[0][1].box, views)

    def _shadow_under(self, cup: Prop, heights: Sequence[tuple[float, float]]) -> Sprite:
        here = self._camera.project(_SHADOW_GROUND + np.array([cup.x, cup.y, 0]))
        move = sprites.plane_map(self._camera.project(_SHADOW_GROUND), here)
        views = [(weight, self._shadow(z), move) for z, weight in heights]
        return sprites.blend(sprites.moved_box(views[0][1].box, move), views)

    def _shoot_body(self, prop: Prop, cup: Prop) -> Sprite:
        """`prop` is either `cup` or the ball under it."""
        box = sprites.box_around(self._outline(prop))
        unseen = tuple(other for other in _with_ball(cup) if other != prop)
        samples = _RESTING_SAMPLES if cup.y == 0 and cup.z in (0, CUP_LIFT) else _MOVING_SAMPLES
        shot = Shot(box, samples, shown=(prop,), unseen=unseen, table=False, zoom=SPRITE_ZOOM)
        return sprites.filtered(Sprite(box, self._studio.cached_render(shot)))

    def _shoot_shadow(self, height: float) -> Sprite:
        box = sprites.box_around(self._camera.project(_SHADOW_GROUND))
        shot = Shot(box, _SHADOW_SAMPLES, unseen=_with_ball(Prop("cup", 0.0, z=height)), zoom=0.5)
        return sprites.shadow_of(self._studio, shot, smoothing=0.6)

    def _outline(self, prop: Prop) -> Points:
        """Points on a lower and an upper circle. They turn with the line of sight, as a round thing's outline does."""
        if prop.kind == "cup":
            circles = (CUP_RIM_RADIUS, 0.0), (CUP_TOP_RADIUS, CUP_HEIGHT)
        else:
            circles = (BALL_RADIUS, 0.0), (BALL_RADIUS, 2 * BALL_RADIUS)
        eye_x, eye_y, _ = self._camera.position
        # The lower circle's far half is out of sight.
        spans = np.linspace(-0.6 * np.pi, 0.6 * np.pi, 13), np.linspace(-np.pi, np.pi, 12, endpoint=False)
        points = []
        for (radius, z), span in zip(circles, spans, strict=True):
            angles = span + np.arctan2(eye_y - prop.y, eye_x - prop.x)
            points.append(np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(len(span), z)]))
        return self._camera.project(np.vstack(points) + np.array([prop.x, prop.y, prop.z]))


def _with_ball(cup: Prop) -> tuple[Prop, ...]:
    return (cup, Prop("ball", cup.x)) if cup.z > 0 else (cup,)


def _neighbours(value: float, nodes: Sequence[float]) -> list[tuple[float, float]]:
    """The nodes on either side of `value`, with the weights that interpolate it. A node of no weight is left out."""
    upper = min(bisect_right(nodes, value), len(nodes) - 1)
    low, high = nodes[upper - 1], nodes[upper]
    share = (value - low) / (high - low)
    return [(node, weight) for node, weight in ((low, 1 - share), (high, share)) if weight > 0]
