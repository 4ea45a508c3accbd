"""Inside Blender: the table, the lights, the camera and the meshes of the props."""

from collections.abc import Sequence
from math import copysign, cos, pi, radians, sin, tau
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from . import bpy_materials as materials
from .bpy_object import load_object

if TYPE_CHECKING:
    from .blender import CameraSpec, LookSpec, PropSpec, SceneRequest, ShotRequest

_SKY = (0.3, 0.31, 0.33)
_TABLE_REACH = 200
_SIDES = 64
_CARD_CORNER = 0.3
# Where the cup's two painted bands start and end, as fractions of its height.
_CUP_BANDS = ((0.17, 0.235), (0.27, 0.29))
# As shares of the screen's width and height.
_SCREEN_BORDER = 0.06, 0.03

_Point = tuple[float, float]


class BlenderScene:
    """Blender's scene for one video, in which the props are placed anew for each shot.

    All light comes from infinitely far, so a prop casts the same shadow wherever it stands.
    """

    def __init__(self, request: "SceneRequest") -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._request = request
        self._props: list[Any] = []
        self._meshes: dict[str, Any] = {}
        self._object: Any = None
        look = request["look"]
        pattern, colour = look["table"]
        top = materials.table_top(pattern, colour, look["table_angle"], request["game"], request["scale"])
        self._table = _add(_table_mesh(top, request["scale"]))
        self._camera = bpy.context.scene.camera = _add(bpy.data.cameras.new("camera"))
        self._lights = _Lights(look)

    def load_object(self) -> str | None:
        """Load the request's glTF file, if it has one. If that fails, this gives the reason."""
        if file := self._request["object_file"]:
            cup = self._request["sizes"]["cup"]
            try:
                self._object = load_object(file, cup["rim_radius"], cup["height"])
            except RuntimeError as error:
                # The importer reports most faults of a file as a whole traceback.
                return [line for line in str(error).splitlines() if line and not line.startswith("Location")][-1]
        return None

    def arrange(self, shot: "ShotRequest") -> None:
        """Place the props and aim the camera. What the camera does not see still casts shadows and reflects light."""
        while self._props:
            bpy.data.objects.remove(self._props.pop())
        for prop in shot["props"]:
            placed = _add(self._prop_mesh(prop))
            placed.location = prop["x"], prop["y"], prop["z"]
            placed.scale.z = prop["z"] if prop["kind"] == "screen" else 1
            placed.rotation_euler.y = radians(prop["turn"])
            placed.visible_camera = prop["visible"]
            self._props.append(placed)
        self._table.visible_camera = shot["table"]
        self._lights.switch(even=shot["even_light"])
        self._aim(shot["camera"])
        self._crop(shot["camera"], shot["box"], shot["zoom"])

    def _prop_mesh(self, prop: "PropSpec") -> Any:
        if self._object and prop["kind"] == "cup":
            return self._object
        key = repr([prop["kind"], prop["colour"], prop["banded"], prop["prints"]])
        if key not in self._meshes:
            sizes, prints = self._request["sizes"][prop["kind"]], prop["prints"]
            if prop["kind"] == "cup":
                mesh = _cup_mesh(*self._cup_materials(prop["colour"], prop["banded"]), **sizes)
            elif prop["kind"] == "ball":
                assert prop["colour"]  # Only a cup can be clear.
                mesh = _ball_mesh(materials.glossy(prop["colour"], roughness=0.25), **sizes)
            elif prop["kind"] == "screen":
                assert prop["colour"]
                mesh = _screen_mesh(prop["colour"], **sizes)
            else:
                mesh = _card_mesh(materials.printed_card(*prints) if prints else materials.blank_card(), **sizes)
            self._meshes[key] = mesh
        return self._meshes[key]

    def _cup_materials(self, colour: Sequence[float] | None, banded: bool) -> tuple[Any, Any]:
        """The materials of the body and of the bands. A cup without a colour is clear."""
        look = self._request["look"]
        body = materials.glossy(colour, *look["finish"]) if colour else materials.clear_plastic()
        return body, materials.glossy(look["trim"], *look["finish"]) if banded else body

    def _aim(self, camera: "CameraSpec") -> None:
        self._camera.location = camera["position"]
        self._camera.rotation_euler = radians(90 - camera["elevation"]), 0, radians(camera["bearing"])
        if camera["pan"]:
            self._camera.rotation_euler.rotate_axis("Y", -radians(camera["pan"]))

    def _crop(self, camera: "CameraSpec", box: Sequence[int], zoom: float) -> None:
        """Render only `box`, by shifting the lens. Unlike a render border, the box may reach out of the picture."""
        left, top, width, height = box
        lens, render = self._camera.data, bpy.context.scene.render
        render.resolution_x, render.resolution_y = round(width * zoom), round(height * zoom)
        lens.sensor_fit = "HORIZONTAL"
        lens.lens = camera["focal_length"] * lens.sensor_width / width
        lens.shift_x = (left + width / 2 - camera["width"] / 2) / width
        lens.shift_y = (camera["height"] / 2 - top - height / 2) / width


class _Lights:
    """The look's own light, a weak one from the other side, and the sky."""

    def __init__(self, look: "LookSpec") -> None:
        key = 2.1 * look["brightness"], look["light"], 24, look["light_tilt"], look["light_bearing"]
        fill = 0.45, (0.88, 0.93, 1.0), 40, 35, copysign(70, -look["light_bearing"])
        self._suns: list[tuple[Any, float]] = []
        self._even_sky = np.array(_SKY)
        for strength, colour, width, tilt, bearing in (key, fill):
            light = bpy.data.lights.new("sun", "SUN")
            light.color, light.angle = colour, radians(width)
            _add(light).rotation_euler = radians(tilt), 0, radians(bearing)
            self._suns.append((light, strength))
            self._even_sky += np.multiply(colour, strength * cos(radians(tilt)) / pi)
        world = bpy.context.scene.world = bpy.data.worlds.new("sky")
        self._sky = materials.node_tree(world).nodes["Background"].inputs["Color"]

    def switch(self, even: bool) -> None:
        """In even light the suns are off, and the sky alone gives the table as much light as all three did."""
        for light, strength in self._suns:
            light.energy = 0 if even else strength
        self._sky.default_value = (*(self._even_sky if even else _SKY), 1)


def _add(data: Any) -> Any:
    placed = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(placed)
    return placed


def _table_mesh(material: Any, scale: float) -> Any:
    corners = [(x * _TABLE_REACH * scale, y * _TABLE_REACH * scale, 0) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return _mesh("table", corners, [range(4)], material)


def _cup_mesh(glaze: Any, trim: Any, rim_radius: float, top_radius: float, height: float) -> Any:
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


def _ball_mesh(material: Any, radius: float) -> Any:
    return _lathe("ball", _arc((0, radius), radius, -pi / 2, pi / 2, steps=32), material)


def _card_mesh(material: Any, width: float, length: float) -> Any:
    """One face with round corners. Its front looks up."""
    x, y = width / 2 - _CARD_CORNER, length / 2 - _CARD_CORNER
    outline = [
        point
        for quarter, centre in enumerate(((x, y), (-x, y), (-x, -y), (x, -y)))
        for point in _arc(centre, _CARD_CORNER, quarter * pi / 2, (quarter + 1) * pi / 2)
    ]
    return _mesh("card", [(*point, 0) for point in outline], [range(len(outline))], material)


def _screen_mesh(colour: Sequence[float], width: float) -> Any:
    """A flat panel with a dark border. It hangs one unit down from the middle of its top edge."""
    corners = [
        (side * width * (0.5 - across), 0, z)
        for across, down in ((0, 0), _SCREEN_BORDER)
        for side, z in ((-1, -down), (-1, down - 1), (1, down - 1), (1, -down))
    ]
    border = [(corner, (corner + 1) % 4, (corner + 1) % 4 + 4, corner + 4) for corner in range(4)]
    shades = (materials.matte([share * level for level in colour]) for share in (0.2, 1))
    mesh = _mesh("screen", corners, [*border, range(4, 8)], *shades)
    mesh.polygons[-1].material_index = 1
    return mesh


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
