"""Inside Blender: the materials of the props. Colours are linear RGB."""

from collections.abc import Sequence
from typing import Any

import bpy

Colour = tuple[float, float, float]


def node_tree(owner: Any) -> Any:
    """The nodes of a material or a world, which Blender 4 makes only on request."""
    if owner.node_tree is None:
        owner.use_nodes = True
    return owner.node_tree


class Graph:
    """A material, written as nested calls in place of nodes and links."""

    def __init__(self) -> None:
        self._material = bpy.data.materials.new("material")
        self._tree = node_tree(self._material)

    def node(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Add a node and give its outputs. An input is a constant or another node's output."""
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, setting in settings.items():
            setattr(node, name, setting)
        for socket, source in (inputs or {}).items():
            if isinstance(source, bpy.types.NodeSocket):
                self._tree.links.new(source, node.inputs[socket])
            else:
                node.inputs[socket].default_value = source
        return node.outputs

    def noise(self, position: Any, detail: float, distortion: float = 0.0) -> Any:
        inputs = {"Vector": position, "Scale": 1, "Detail": detail, "Roughness": 0.6, "Distortion": distortion}
        return self.node("TexNoise", inputs, noise_dimensions="2D")[0]

    def ramp(self, value: Any, *stops: tuple[float, Colour]) -> Any:
        colour = self.node("ValToRGB", {0: value})[0]
        elements = colour.node.color_ramp.elements
        elements.remove(elements[1])
        elements[0].position, elements[0].color = stops[0][0], (*stops[0][1], 1)
        for at, shade in stops[1:]:
            elements.new(at).color = (*shade, 1)
        return colour

    def product(self, first: Any, *others: Any) -> Any:
        for other in others:
            first = self.node("VectorMath", {0: first, 1: other}, operation="MULTIPLY")[0]
        return first

    def finish(self, shader: Any) -> Any:
        self._tree.links.new(shader[0], self._tree.nodes["Material Output"].inputs["Surface"])
        return self._material

    def matte(self, colour: Any) -> Any:
        return self.finish(self.node("BsdfDiffuse", {"Color": colour}))


def glossy(colour: Sequence[float], roughness: float, metallic: float = 0.0) -> Any:
    graph = Graph()
    inputs = {"Base Color": (*colour, 1), "Roughness": roughness, "Metallic": metallic}
    return graph.finish(graph.node("BsdfPrincipled", inputs))


def clear_plastic() -> Any:
    """Too thin to bend light, so a picture of it can be laid over anything. It shows most where it is seen edge-on."""
    graph = Graph()
    slant = graph.node("LayerWeight", {"Blend": 0.5})["Facing"]
    cover = graph.ramp(slant, (0, grey(0.02)), (0.4, grey(0.05)), (0.7, grey(0.26)), (0.95, grey(1)))
    surface = graph.node("BsdfPrincipled", {"Base Color": (0.85, 0.94, 1, 1), "Roughness": 0.15})[0]
    return graph.finish(graph.node("MixShader", {0: cover, 1: graph.node("BsdfTransparent")[0], 2: surface}))


def blank_card() -> Any:
    """Perfectly white, so that its render is just the light on a card."""
    return Graph().matte((1, 1, 1, 1))


def printed_card(front: str, back: str) -> Any:
    """A card with a picture file on each side."""
    graph = Graph()
    across = graph.node("TexCoord")["Generated"]
    sides = [
        graph.node("TexImage", {0: across}, image=bpy.data.images.load(path), extension="EXTEND")[0]
        for path in (front, back)
    ]
    return graph.matte(graph.node("MixRGB", {0: graph.node("NewGeometry")["Backfacing"], 1: sides[0], 2: sides[1]})[0])


def grey(level: float) -> Colour:
    return level, level, level
