"""Inside Blender: the table, the lights and the camera, and the props placed for each shot."""

from math import radians
from typing import Any

import bpy

from . import bpy_materials as materials
from . import bpy_models as models

# Strength, colour, width, angle from straight down, and bearing from the viewer's side to the right (all in degrees).
_SUNS = (
    (2.1, (1.0, 0.96, 0.9), 24, 38, -40),
    (0.45, (0.88, 0.93, 1.0), 40, 35, 70),
)
_SKY = (0.3, 0.31, 0.33, 1.0)


class Scene:
    """All light comes from infinitely far, so a prop casts the same shadow wherever it stands."""

    def __init__(self, stage: dict[str, Any]) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._stage = stage
        self._props: list[Any] = []
        self._meshes: dict[tuple[str, ...], Any] = {}
        surface = materials.wood if stage["game"] == "cup" else materials.felt
        self._table = _add(models.table(surface(stage["scale"])))
        self._camera = bpy.context.scene.camera = _add(bpy.data.cameras.new("camera"))
        self._camera.location = stage["camera"]["position"]
        self._camera.rotation_euler.x = radians(90 - stage["camera"]["elevation"])
        _add_lights()

    def arrange(self, shot: dict[str, Any]) -> None:
        """What a shot hides from the camera still casts shadows and reflects light."""
        while self._props:
            bpy.data.objects.remove(self._props.pop())
        for prop in shot["props"]:
            placed = _add(self._mesh(prop["kind"], *prop["prints"]))
            placed.location = prop["x"], prop["y"], prop["z"]
            placed.rotation_euler.y = radians(prop["turn"])
            placed.visible_camera = prop["visible"]
            self._props.append(placed)
        self._table.visible_camera = shot["table"]
        self._crop(shot["box"], shot["zoom"])

    def _mesh(self, kind: str, *prints: str) -> Any:
        key = kind, *prints
        if key not in self._meshes:
            sizes = self._stage["sizes"][kind]
            if kind == "cup":
                mesh = models.cup(materials.glaze(), materials.trim(), **sizes)
            elif kind == "ball":
                mesh = models.ball(materials.red_lacquer(), **sizes)
            else:
                mesh = models.card(materials.printed_card(*prints) if prints else materials.blank_card(), **sizes)
            self._meshes[key] = mesh
        return self._meshes[key]

    def _crop(self, box: list[int], zoom: float) -> None:
        """Render only `box`, by shifting the lens. Unlike a render border, the box may reach out of the picture."""
        left, top, width, height = box
        camera, lens, render = self._stage["camera"], self._camera.data, bpy.context.scene.render
        render.resolution_x, render.resolution_y = round(width * zoom), round(height * zoom)
        lens.sensor_fit = "HORIZONTAL"
        lens.lens = camera["focal_length"] * lens.sensor_width / width
        lens.shift_x = (left + width / 2 - camera["width"] / 2) / width
        lens.shift_y = (camera["height"] / 2 - top - height / 2) / width


def _add_lights() -> None:
    for strength, colour, width, tilt, bearing in _SUNS:
        light = bpy.data.lights.new("sun", "SUN")
        light.energy, light.color, light.angle = strength, colour, radians(width)
        _add(light).rotation_euler = radians(tilt), 0, radians(bearing)
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    materials.node_tree(world).nodes["Background"].inputs["Color"].default_value = _SKY


def _add(data: Any) -> Any:
    placed = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(placed)
    return placed
