"""Inside Blender: the table, the lights and the camera, and the props placed for each shot."""

from math import copysign, radians
from typing import Any

import bpy

from . import bpy_materials as materials
from . import bpy_models as models
from . import bpy_tables as tables

_SKY = (0.3, 0.31, 0.33, 1.0)


class Scene:
    """All light comes from infinitely far, so a prop casts the same shadow wherever it stands."""

    def __init__(self, stage: dict[str, Any]) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._stage = stage
        self._props: list[Any] = []
        self._meshes: dict[str, Any] = {}
        look, camera = stage["look"], stage["camera"]
        pattern, colour = look["table"]
        top = tables.table_top(pattern, colour, look["table_angle"], stage["game"], stage["scale"])
        self._table = _add(models.table(top, stage["scale"]))
        self._camera = bpy.context.scene.camera = _add(bpy.data.cameras.new("camera"))
        self._camera.location = camera["position"]
        self._camera.rotation_euler = radians(90 - camera["elevation"]), 0, radians(camera["bearing"])
        _add_lights(look)

    def arrange(self, shot: dict[str, Any]) -> None:
        """What a shot hides from the camera still casts shadows and reflects light."""
        while self._props:
            bpy.data.objects.remove(self._props.pop())
        for prop in shot["props"]:
            placed = _add(self._mesh(prop))
            placed.location = prop["x"], prop["y"], prop["z"]
            placed.rotation_euler.y = radians(prop["turn"])
            placed.visible_camera = prop["visible"]
            self._props.append(placed)
        self._table.visible_camera = shot["table"]
        self._crop(shot["box"], shot["zoom"])

    def _mesh(self, prop: dict[str, Any]) -> Any:
        key = repr([prop[name] for name in ("kind", "colour", "banded", "prints")])
        if key not in self._meshes:
            sizes, prints = self._stage["sizes"][prop["kind"]], prop["prints"]
            if prop["kind"] == "cup":
                mesh = models.cup(*self._cup_materials(prop["colour"], prop["banded"]), **sizes)
            elif prop["kind"] == "ball":
                mesh = models.ball(materials.glossy(prop["colour"], roughness=0.25), **sizes)
            else:
                mesh = models.card(materials.printed_card(*prints) if prints else materials.blank_card(), **sizes)
            self._meshes[key] = mesh
        return self._meshes[key]

    def _cup_materials(self, colour: list[float] | None, banded: bool) -> tuple[Any, Any]:
        """The body's and the bands'. A cup without a colour is clear."""
        look = self._stage["look"]
        body = materials.glossy(colour, *look["finish"]) if colour else materials.clear_plastic()
        return body, materials.glossy(look["trim"], *look["finish"]) if banded else body

    def _crop(self, box: list[int], zoom: float) -> None:
        """Render only `box`, by shifting the lens. Unlike a render border, the box may reach out of the picture."""
        left, top, width, height = box
        camera, lens, render = self._stage["camera"], self._camera.data, bpy.context.scene.render
        render.resolution_x, render.resolution_y = round(width * zoom), round(height * zoom)
        lens.sensor_fit = "HORIZONTAL"
        lens.lens = camera["focal_length"] * lens.sensor_width / width
        lens.shift_x = (left + width / 2 - camera["width"] / 2) / width
        lens.shift_y = (camera["height"] / 2 - top - height / 2) / width


def _add_lights(look: dict[str, Any]) -> None:
    """The look's own light, a weak one from the other side, and the sky."""
    key = 2.1 * look["brightness"], look["light"], 24, look["light_tilt"], look["light_bearing"]
    fill = 0.45, (0.88, 0.93, 1.0), 40, 35, copysign(70, -look["light_bearing"])
    for strength, colour, width, tilt, bearing in (key, fill):
        light = bpy.data.lights.new("sun", "SUN")
        light.energy, light.color, light.angle = strength, colour, radians(width)
        _add(light).rotation_euler = radians(tilt), 0, radians(bearing)
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    materials.node_tree(world).nodes["Background"].inputs["Color"].default_value = _SKY


def _add(data: Any) -> Any:
    placed = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(placed)
    return placed
