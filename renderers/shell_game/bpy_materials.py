"""Inside Blender: the materials. Colours are linear RGB."""

from typing import Any

import bpy

_Colour = tuple[float, float, float]


def node_tree(owner: Any) -> Any:
    """The nodes of a material or a world, which Blender 4 makes only on request."""
    if owner.node_tree is None:
        owner.use_nodes = True
    return owner.node_tree


class _Graph:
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

    def position(self, x_scale: float, y_scale: float, offset: Any = (0, 0, 0)) -> Any:
        inputs = {0: self.node("NewGeometry")["Position"], 1: (x_scale, y_scale, 0), 2: offset}
        return self.node("VectorMath", inputs, operation="MULTIPLY_ADD")[0]

    def noise(self, position: Any, detail: float, distortion: float = 0.0) -> Any:
        inputs = {"Vector": position, "Scale": 1, "Detail": detail, "Roughness": 0.6, "Distortion": distortion}
        return self.node("TexNoise", inputs, noise_dimensions="2D")[0]

    def ramp(self, value: Any, *stops: tuple[float, _Colour]) -> Any:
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

    def pool_of_light(self, x_reach: float, y_reach: float) -> Any:
        """White at the table's centre and darker towards the edges of the picture."""
        distance = self.node("VectorMath", {0: self.position(1 / x_reach, 1 / y_reach)}, operation="LENGTH")["Value"]
        return self.ramp(distance, *((step / 8, _grey(1 - 0.62 * (step / 8) ** 2)) for step in range(9)))

    def finish(self, shader: Any) -> Any:
        self._tree.links.new(shader[0], self._tree.nodes["Material Output"].inputs["Surface"])
        return self._material

    def matte(self, colour: Any) -> Any:
        return self.finish(self.node("BsdfDiffuse", {"Color": colour}))


def wood(scale: float) -> Any:
    """Oak boards that run from left to right."""
    graph = _Graph()
    layout = {"Vector": graph.position(1, 1, (500, 3.1, 0)), "Scale": 1, "Brick Width": 1000, "Row Height": 7.4}
    shades = {"Color1": (0, 0, 0, 1), "Color2": (1, 1, 1, 1), "Mortar Size": 0.06, "Mortar Smooth": 1}
    board, joint = graph.node("TexBrick", {**layout, **shades}, offset=0)
    own_grain = graph.product(board, (37, 91, 0))
    figure = graph.noise(graph.position(0.035, 0.55, own_grain), detail=4, distortion=1.1)
    pores = graph.noise(graph.position(0.22, 6, own_grain), detail=1)
    return graph.matte(
        graph.product(
            graph.ramp(figure, (0.25, (0.33, 0.18, 0.08)), (0.5, (0.46, 0.28, 0.135)), (0.75, (0.53, 0.345, 0.18))),
            graph.ramp(pores, (0.25, _grey(0.85)), (0.55, _grey(1))),
            graph.ramp(board, (0, _grey(0.86)), (1, _grey(1))),
            graph.ramp(joint, (0, _grey(1)), (1, _grey(0.4))),
            graph.pool_of_light(24 * scale, 32 * scale),
        )
    )


def felt(scale: float) -> Any:
    graph = _Graph()
    return graph.matte(
        graph.product(
            graph.ramp(graph.noise(graph.position(0.5, 0.5), 3), (0, (0.016, 0.18, 0.062)), (1, (0.02, 0.225, 0.08))),
            graph.ramp(graph.noise(graph.position(6, 6), 1), (0.2, _grey(0.84)), (0.8, _grey(1))),
            graph.pool_of_light(21 * scale, 18 * scale),
        )
    )


def glaze() -> Any:
    return _glossy((0.87, 0.865, 0.85), roughness=0.3)


def trim() -> Any:
    return _glossy((0.025, 0.08, 0.27), roughness=0.3)


def red_lacquer() -> Any:
    return _glossy((0.75, 0.012, 0.012), roughness=0.25)


def blank_card() -> Any:
    """Perfectly white, so that its render is just the light on a card."""
    return _Graph().matte((1, 1, 1, 1))


def printed_card(front: str, back: str) -> Any:
    """A card with a picture file on each side."""
    graph = _Graph()
    across = graph.node("TexCoord")["Generated"]
    sides = [
        graph.node("TexImage", {0: across}, image=bpy.data.images.load(path), extension="EXTEND")[0]
        for path in (front, back)
    ]
    return graph.matte(graph.node("MixRGB", {0: graph.node("NewGeometry")["Backfacing"], 1: sides[0], 2: sides[1]})[0])


def _glossy(colour: _Colour, roughness: float) -> Any:
    graph = _Graph()
    return graph.finish(graph.node("BsdfPrincipled", {"Base Color": (*colour, 1), "Roughness": roughness}))


def _grey(level: float) -> _Colour:
    return level, level, level
