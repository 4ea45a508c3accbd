"""Inside Blender: the meshes."""

from collections.abc import Sequence
from math import cos, pi, sin, tau
from typing import Any

import bpy
import numpy as np

_TABLE_REACH = 200
_SIDES = 64
_CARD_CORNER = 0.3
# Where the cup's two painted bands start and end, as fractions of its height.
_CUP_BANDS = ((0.17, 0.235), (0.27, 0.29))

_Point = tuple[float, float]


def table(material: Any, scale: float) -> Any:
    corners = [(x * _TABLE_REACH * scale, y * _TABLE_REACH * scale, 0) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return _mesh("table", corners, [range(4)], material)


def cup(glaze: Any, trim: Any, rim_radius: float, top_radius: float, height: float) -> Any:
    """An upturned beaker with a rolled rim, painted bands and a shallow dish in its top."""
    bead, shoulder, dish = 0.14, 0.2, 0.1

    def wall(level: float) -> _Point:
        return rim_radius - bead + (top_radius - rim_radius + bead) * level, height * level

    profile = [
        (0, height - 3 * dish),
        (top_radius - shoulder, height - 3 * dish),
        *_arc((rim_radius - bead, bead), bead, -pi, pi / 2.4),
        wall(0.08),
        *(wall(level) for band in _CUP_BANDS for level in band),
        wall(0.92),
        *_arc((top_radius - shoulder, height - shoulder), shoulder + 0.02, 0.1, pi / 1.6),
        (top_radius - 2.4 * shoulder, height - dish),
        (top_radius - 3 * shoulder, height - dish),
        (0, height - dish),
    ]
    mesh = _lathe("cup", profile, glaze, trim)
    for face in mesh.polygons:
        face.material_index = any(low < face.center.z / height < high for low, high in _CUP_BANDS)
    return mesh


def ball(material: Any, radius: float) -> Any:
    return _lathe("ball", _arc((0, radius), radius, -pi / 2, pi / 2, steps=32), material)


def card(material: Any, width: float, length: float) -> Any:
    """One face with round corners. Its front looks up."""
    x, y = width / 2 - _CARD_CORNER, length / 2 - _CARD_CORNER
    outline = [
        point
        for quarter, centre in enumerate(((x, y), (-x, y), (-x, -y), (x, -y)))
        for point in _arc(centre, _CARD_CORNER, quarter * pi / 2, (quarter + 1) * pi / 2)
    ]
    return _mesh("card", [(*point, 0) for point in outline], [range(len(outline))], material)


def _arc(centre: _Point, radius: float, start: float, stop: float, steps: int = 8) -> list[_Point]:
    return [(centre[0] + radius * cos(at), centre[1] + radius * sin(at)) for at in np.linspace(start, stop, steps + 1)]


def _lathe(name: str, profile: Sequence[_Point], *materials: Any) -> Any:
    """The smooth surface swept by a line of (radius, height) points about the z axis."""
    angles = [tau * side / _SIDES for side in range(_SIDES)]
    vertices = [(radius * cos(angle), radius * sin(angle), z) for radius, z in profile for angle in angles]
    faces = [
        [(ring + up) * _SIDES + (side + on) % _SIDES for up, on in ((0, 0), (0, 1), (1, 1), (1, 0))]
        for ring in range(len(profile) - 1)
        for side in range(_SIDES)
    ]
    mesh = _mesh(name, vertices, faces, *materials)
    mesh.shade_smooth()
    return mesh


def _mesh(name: str, vertices: Sequence[Sequence[float]], faces: Sequence[Sequence[int]], *materials: Any) -> Any:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices, [], [list(face) for face in faces])
    for material in materials:
        mesh.materials.append(material)
    return mesh
